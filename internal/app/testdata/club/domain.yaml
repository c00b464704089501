name: Club
ontology: club.ontology.yaml
sources: {primary: {url: "${env.CLUB:-embedded}"}}
memory: {namespace: "https://club.example/terms#", base: "https://club.example/", entities: [Contact]}
defaultRole: staff
roles:
  staff: {allow: {"*": {verbs: ["*"]}}, memory: [read, propose]}
  support:
    commands: ["*"]
    allow:
      "*": {verbs: ["*"]}
      Member: {verbs: ["*"], mask: {email: email, card: last4}}
      Child: {verbs: ["*"], mask: {email: email, card: last4, guardian: email}}
      Contact: {verbs: [find, update], show: [city], mask: {phone: last4}}
approvals:
  - {entity: Member, transitions: [Suspend]}
  - {entity: Member, verbs: [delete]}
  - {entity: Team, verbs: [unlink]}
