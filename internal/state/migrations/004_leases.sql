-- Tells at once whether some process is delivering a domain's messages.
CREATE INDEX ontogate_outbox_by_lease ON ontogate_outbox (domain, leased_until) WHERE leased_until > 0;
