-- Times are Unix milliseconds, and zero means none. SERIAL_KEY and BYTES stand for each dialect's own words.

CREATE TABLE ontogate_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE ontogate_tokens (
  id TEXT PRIMARY KEY,
  hash TEXT NOT NULL UNIQUE,
  domain TEXT NOT NULL,
  caller_user TEXT NOT NULL,
  caller_role TEXT NOT NULL,
  reviewer BOOLEAN NOT NULL,
  admin BOOLEAN NOT NULL,
  created BIGINT NOT NULL,
  expires BIGINT NOT NULL,
  revoked BIGINT NOT NULL
);

CREATE TABLE ontogate_audit (
  domain TEXT NOT NULL,
  seq BIGINT NOT NULL,
  id TEXT NOT NULL UNIQUE,
  at BIGINT NOT NULL,
  kind TEXT NOT NULL,
  status TEXT NOT NULL,
  caller_user TEXT NOT NULL,
  caller_role TEXT NOT NULL,
  surface TEXT NOT NULL,
  conversation TEXT NOT NULL,
  proposal TEXT NOT NULL,
  payload_hash TEXT NOT NULL,
  hash TEXT NOT NULL,
  payload TEXT,
  PRIMARY KEY (domain, seq)
);

CREATE TABLE ontogate_audit_heads (domain TEXT PRIMARY KEY, seq BIGINT NOT NULL, hash TEXT NOT NULL);

CREATE TABLE ontogate_audit_rows (
  domain TEXT NOT NULL,
  row_hash TEXT NOT NULL,
  seq BIGINT NOT NULL,
  PRIMARY KEY (domain, row_hash, seq)
);

CREATE TABLE ontogate_proposals (
  seq SERIAL_KEY,
  id TEXT NOT NULL UNIQUE,
  domain TEXT NOT NULL,
  state TEXT NOT NULL,
  caller_user TEXT NOT NULL,
  caller_role TEXT NOT NULL,
  expires BIGINT NOT NULL,
  claims BIGINT NOT NULL,
  claimed_until BIGINT NOT NULL,
  head TEXT NOT NULL,
  body BYTES NOT NULL
);
CREATE INDEX ontogate_proposals_by_state ON ontogate_proposals (domain, state, seq);
CREATE INDEX ontogate_proposals_by_caller ON ontogate_proposals (domain, caller_user, caller_role, state);
CREATE INDEX ontogate_proposals_by_expiry ON ontogate_proposals (domain, state, expires);

CREATE TABLE ontogate_answers (
  domain TEXT NOT NULL,
  name TEXT NOT NULL,
  batch_hash TEXT NOT NULL,
  expires BIGINT NOT NULL,
  response TEXT NOT NULL,
  PRIMARY KEY (domain, name)
);
CREATE INDEX ontogate_answers_by_expiry ON ontogate_answers (expires);

CREATE TABLE ontogate_outbox (
  seq SERIAL_KEY,
  id TEXT NOT NULL UNIQUE,
  domain TEXT NOT NULL,
  action TEXT NOT NULL,
  queue TEXT NOT NULL,
  state TEXT NOT NULL,
  created BIGINT NOT NULL,
  expires BIGINT NOT NULL,
  retries BIGINT NOT NULL,
  attempts BIGINT NOT NULL,
  due BIGINT NOT NULL,
  leased_until BIGINT NOT NULL,
  error TEXT NOT NULL,
  payload TEXT NOT NULL
);
CREATE INDEX ontogate_outbox_by_state ON ontogate_outbox (domain, state, seq);
CREATE INDEX ontogate_outbox_by_queue ON ontogate_outbox (domain, queue, state, seq);
