CREATE TABLE ontogate_conversations (
  id TEXT PRIMARY KEY,
  domain TEXT NOT NULL,
  caller_user TEXT NOT NULL,
  caller_role TEXT NOT NULL,
  title TEXT NOT NULL,
  updated BIGINT NOT NULL,
  leased_until BIGINT NOT NULL
);
CREATE INDEX ontogate_conversations_by_caller ON ontogate_conversations (domain, caller_user, caller_role, updated);

CREATE TABLE ontogate_messages (
  conversation TEXT NOT NULL,
  seq BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (conversation, seq)
);

-- A browser's session, or the invitation that can be traded for one once.
CREATE TABLE ontogate_sessions (
  hash TEXT PRIMARY KEY,
  invitation BOOLEAN NOT NULL,
  credential TEXT NOT NULL,
  expires BIGINT NOT NULL
);
