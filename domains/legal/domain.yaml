format: 1
name: Hartwell & Okafor
description: A law firm's clients, matters, time and bills
timezone: America/Chicago
ontology: legal.ontology.yaml
rules: legal.rules
prompt: legal_prompt.txt
seed: [seed.yaml, memory/seed.ttl]
examples: examples.yaml

sources:
  primary: {url: "${env.LEGAL_PRIMARY_URL:-embedded}"}
  documents: {url: "${env.LEGAL_DOCUMENTS_URL:-embedded}", entities: [MatterNote]}

memory:
  namespace: https://hartwell-okafor.example/terms#
  base: https://hartwell-okafor.example/
  entities: [Party]
  ontologies: [memory/ontology.ttl]
  shapes: [memory/ontology.shapes]
  rules: [memory/ontology.rules]

defaultRole: manager
roles:
  manager:
    description: Runs the practice
    commands: "*"
    allow: {"*": {verbs: ["*"]}}
    memory: [read, propose]
  client:
    description: Follows their own matters and bills
    identity: {entity: Client, by: email}
    allow:
      Client: {verbs: [find, update], scope: self, readOnly: [name, kind, email], hide: [creditNote]}
      Staff: {verbs: [find], scope: all, hide: [hourlyRate]}
      Matter: {verbs: [find], scope: client, hide: [strategy]}
      Hearing: {verbs: [find], scope: matter.client}
      Document: {verbs: [find], scope: matter.client, where: {privileged: false}}
      Invoice: {verbs: [find], scope: matter.client, where: {status: {ne: draft}}}
      TimeEntry: {verbs: [find], scope: matter.client, where: {invoice.status: {in: [issued, paid, written_off]}}}

approvals:
  - {entity: "*", verbs: [delete]}
  - {entity: Invoice, transitions: [WriteOff], by: [manager]}
review:
  expires: 30d
