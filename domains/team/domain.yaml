format: 1
name: Engineering memory
description: What a software team knows about its services, people, decisions and incidents
ontology: team.ontology.yaml
rules: team.rules
prompt: team_prompt.txt
seed: [seed.yaml, memory/seed.ttl]
examples: examples.yaml

memory:
  namespace: https://team.example/terms#
  base: https://team.example/
  entities: [Service, Team, Person, Decision, Incident]
  ontologies: [memory/ontology.ttl]
  shapes: [memory/ontology.shapes]
  rules: [memory/ontology.rules]

defaultRole: agent
roles:
  agent:
    description: Reads everything, and proposes what it learns
    allow: {"*": {verbs: ["*"]}}
    memory: [read, propose]
  reader:
    description: Only reads
    allow: {"*": {verbs: [find]}}
    memory: [read]

review:
  expires: 30d
