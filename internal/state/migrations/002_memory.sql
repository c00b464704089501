-- seq counts the approved changes, and flushes counts the writes of usage: one row tells a process whether it is current.
-- A process that has lost a race may reserve the next change for a short time.
CREATE TABLE ontogate_memory_heads (
  domain TEXT PRIMARY KEY,
  seq BIGINT NOT NULL,
  flushes BIGINT NOT NULL,
  reserved_by TEXT NOT NULL,
  reserved_until BIGINT NOT NULL
);

CREATE TABLE ontogate_memory_log (
  domain TEXT NOT NULL,
  seq BIGINT NOT NULL,
  id TEXT NOT NULL,
  proposed BIGINT NOT NULL,
  proposer_user TEXT NOT NULL,
  proposer_role TEXT NOT NULL,
  reason TEXT NOT NULL,
  approved BIGINT NOT NULL,
  approver_user TEXT NOT NULL,
  approver_role TEXT NOT NULL,
  comment TEXT NOT NULL,
  PRIMARY KEY (domain, seq),
  UNIQUE (domain, id)
);

-- The statements of a proposal. Once the log names its id, they are exactly what the change added and removed.
CREATE TABLE ontogate_memory_blocks (
  domain TEXT NOT NULL,
  id TEXT NOT NULL,
  part BIGINT NOT NULL,
  block BYTES NOT NULL,
  PRIMARY KEY (domain, id, part)
);

-- Hashes of the statements and labels of proposals that were not approved, by which a repeat is recognised.
CREATE TABLE ontogate_memory_marks (mark BIGINT NOT NULL, proposal TEXT NOT NULL, PRIMARY KEY (mark, proposal));
CREATE INDEX ontogate_memory_marks_by_proposal ON ontogate_memory_marks (proposal);

CREATE TABLE ontogate_memory_usage (
  domain TEXT NOT NULL,
  iri_hash TEXT NOT NULL,
  iri TEXT NOT NULL,
  score DOUBLE PRECISION NOT NULL,
  at BIGINT NOT NULL,
  flush BIGINT NOT NULL,
  PRIMARY KEY (domain, iri_hash)
);
CREATE INDEX ontogate_memory_usage_by_flush ON ontogate_memory_usage (domain, flush);
