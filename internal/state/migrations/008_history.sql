-- A decision names who proposed, too. Both are empty in any other record.
ALTER TABLE ontogate_audit ADD COLUMN proposer_user TEXT NOT NULL DEFAULT '';
ALTER TABLE ontogate_audit ADD COLUMN proposer_role TEXT NOT NULL DEFAULT '';
UPDATE ontogate_audit SET
  proposer_user = (SELECT caller_user FROM ontogate_proposals p WHERE p.id = ontogate_audit.proposal),
  proposer_role = (SELECT caller_role FROM ontogate_proposals p WHERE p.id = ontogate_audit.proposal)
WHERE kind = 'decision' AND proposal IN (SELECT id FROM ontogate_proposals);

-- These are partial, so that a record pays only for those that can find it. A query must repeat the condition.
CREATE INDEX ontogate_audit_by_user ON ontogate_audit (domain, caller_user, seq) WHERE caller_user <> '';
CREATE INDEX ontogate_audit_by_proposer ON ontogate_audit (domain, proposer_user, seq) WHERE proposer_user <> '';
CREATE INDEX ontogate_audit_by_proposal ON ontogate_audit (domain, proposal, seq) WHERE proposal <> '';
CREATE INDEX ontogate_audit_by_conversation ON ontogate_audit (domain, conversation, seq) WHERE conversation <> '';
CREATE INDEX ontogate_audit_by_kind ON ontogate_audit (domain, kind, seq) WHERE kind <> 'read' AND kind <> 'write';

-- Records arrive only roughly in the order of their times. Latest is the greatest time of those up to seq:
-- a head has it for the whole chain, and every 256th record leaves it here.
CREATE TABLE ontogate_audit_times (
  domain TEXT NOT NULL,
  latest BIGINT NOT NULL,
  seq BIGINT NOT NULL,
  PRIMARY KEY (domain, latest, seq)
);
INSERT INTO ontogate_audit_times (domain, latest, seq)
SELECT domain, latest, seq FROM (SELECT domain, seq, max(at) OVER (PARTITION BY domain ORDER BY seq) AS latest FROM ontogate_audit) a WHERE seq % 256 = 0;
ALTER TABLE ontogate_audit_heads ADD COLUMN latest BIGINT NOT NULL DEFAULT 0;
UPDATE ontogate_audit_heads SET latest = (SELECT coalesce(max(at), 0) FROM ontogate_audit a WHERE a.domain = ontogate_audit_heads.domain);

-- The index of the rows that were seen. A run holds the postings of the records up to last_seq, spread over its buckets by their hashes.
CREATE TABLE ontogate_audit_runs (
  domain TEXT NOT NULL,
  last_seq BIGINT NOT NULL,
  first_seq BIGINT NOT NULL,
  postings BIGINT NOT NULL,
  buckets BIGINT NOT NULL,
  PRIMARY KEY (domain, last_seq)
);
CREATE TABLE ontogate_audit_buckets (
  domain TEXT NOT NULL,
  run BIGINT NOT NULL,
  bucket BIGINT NOT NULL,
  postings BYTES NOT NULL,
  PRIMARY KEY (domain, run, bucket)
);

-- The subject of an erasure is salted digests, by which it can be finished after a crash and repeated after a restore.
CREATE TABLE ontogate_erasures (
  id TEXT PRIMARY KEY,
  domain TEXT NOT NULL,
  at BIGINT NOT NULL,
  caller_user TEXT NOT NULL,
  caller_role TEXT NOT NULL,
  surface TEXT NOT NULL,
  stage TEXT NOT NULL,
  subject TEXT NOT NULL
);
-- When the last erasure began. An entry from before that which arrives later is redacted on its way in.
ALTER TABLE ontogate_audit_heads ADD COLUMN erased_at BIGINT NOT NULL DEFAULT 0;
-- Counts the times that the memory's log was rewritten, after each of which every process derives its graph anew.
ALTER TABLE ontogate_memory_heads ADD COLUMN rewrites BIGINT NOT NULL DEFAULT 0;
