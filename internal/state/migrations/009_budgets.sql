-- A caller's claims are part of who it is. They are JSON with sorted names, or empty.
ALTER TABLE ontogate_tokens ADD COLUMN caller_claims TEXT NOT NULL DEFAULT '';
ALTER TABLE ontogate_proposals ADD COLUMN caller_claims TEXT NOT NULL DEFAULT '';
ALTER TABLE ontogate_conversations ADD COLUMN caller_claims TEXT NOT NULL DEFAULT '';
