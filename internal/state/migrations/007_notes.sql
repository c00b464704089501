-- A private note is outside the graph and its log. Deleting its row, and its vector's, leaves nothing of it.
CREATE TABLE ontogate_memory_notes (
  seq SERIAL_KEY,
  domain TEXT NOT NULL,
  owner TEXT NOT NULL,
  iri TEXT NOT NULL UNIQUE,
  created BIGINT NOT NULL,
  note TEXT NOT NULL
);
CREATE INDEX ontogate_memory_notes_by_owner ON ontogate_memory_notes (domain, owner, seq);

-- Embeddings, by the hash of their text. The owner is empty for a text of the graph, and otherwise the one who can find it.
-- iri is a resource that had the text. Any row may be deleted: one that is needed is made again.
CREATE TABLE ontogate_memory_vectors (
  domain TEXT NOT NULL,
  model TEXT NOT NULL,
  owner TEXT NOT NULL,
  text_hash TEXT NOT NULL,
  iri TEXT NOT NULL,
  vector BYTES NOT NULL,
  PRIMARY KEY (domain, owner, model, text_hash)
);
