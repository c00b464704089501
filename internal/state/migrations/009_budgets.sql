-- A caller's claims are part of who it is. They are JSON with sorted names, or empty.
ALTER TABLE ontogate_tokens ADD COLUMN caller_claims TEXT NOT NULL DEFAULT '';
ALTER TABLE ontogate_proposals ADD COLUMN caller_claims TEXT NOT NULL DEFAULT '';
ALTER TABLE ontogate_conversations ADD COLUMN caller_claims TEXT NOT NULL DEFAULT '';

-- What each user has written without review under a rule with a budget, in slots of time. The spender is a hash of the user,
-- the amount an exact fraction, and latest the time of the slot's last write.
CREATE TABLE ontogate_budgets (
  domain TEXT NOT NULL,
  spender TEXT NOT NULL,
  budget TEXT NOT NULL,
  slot BIGINT NOT NULL,
  measured TEXT NOT NULL,
  amount TEXT NOT NULL,
  latest BIGINT NOT NULL,
  expires BIGINT NOT NULL,
  PRIMARY KEY (domain, spender, budget, slot)
);

-- The batches with an idempotency key that have reserved from a budget, and may still be committing.
CREATE TABLE ontogate_budget_batches (
  domain TEXT NOT NULL,
  name TEXT NOT NULL,
  reservation TEXT NOT NULL,
  expires BIGINT NOT NULL,
  PRIMARY KEY (domain, name, reservation)
);
