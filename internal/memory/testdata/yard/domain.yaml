name: Yard
ontology: yard.ontology.yaml
memory: {entities: [Place, Memo, Permit, Gauge], ontologies: [yard.ttl], rules: [yard.rules]}
defaultRole: boss
roles:
  boss: {allow: {"*": {verbs: ["*"]}}, memory: [read, propose]}
  hand:
    identity: Worker
    allow:
      Worker: {verbs: [find], scope: self}
      Memo: {verbs: [find, create], scope: author, hide: [secret]}
approvals:
  - {entity: Memo, verbs: [delete], fourEyes: true}
