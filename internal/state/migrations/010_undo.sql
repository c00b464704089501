-- The latest proposal to undo each write, by the write's place in the audit log.
CREATE TABLE ontogate_undos (
  domain TEXT NOT NULL,
  seq BIGINT NOT NULL,
  proposal TEXT NOT NULL,
  PRIMARY KEY (domain, seq)
);
