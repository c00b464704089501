name: Gym
ontology: gym.yaml
sources:
  primary: {url: "${env.GYM_PRIMARY:-embedded}"}
memory:
  namespace: https://gym.example/terms#
  base: https://gym.example/
  entities: [Coach]
  autoApprove: [{classes: [og:Note], roles: [staff]}]
defaultRole: staff
approvals:
  - {entity: Payment, verbs: [delete]}
  - {entity: Member, verbs: [create, update], when: "row.city == 'Zug'"}
  - {entity: Refund, over: {sum: amount, limit: 100, within: 1d}}
review:
  notify: [{webhook: {url: "${env.GYM_HOOK}"}}]
roles:
  staff: {allow: {"*": {verbs: ["*"]}}, commands: "*", memory: [read, propose]}
  intern: {allow: {"*": {verbs: [find]}}, memory: [read, propose]}
  cashier: {allow: {Payment: {verbs: [find]}, Member: {verbs: [find], where: {city: Bern}, hide: [email]}}}
