-- With many proposals, these find the interrupted approvals, and a page of all states, without reading the rest.
CREATE INDEX ontogate_proposals_by_claim ON ontogate_proposals (domain, state, seq) WHERE claims > 0;
CREATE INDEX ontogate_proposals_by_seq ON ontogate_proposals (domain, seq);
