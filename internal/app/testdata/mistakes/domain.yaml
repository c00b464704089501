name: Mistakes
timezone: Europe/Berlinn
ontology: shop.ontology.yaml
promt: prompt.txt
rules: missing.rules
sources:
  primary: {url: "${env.NOT_SET}"}
  notes: {url: "redis://localhost", entities: [Nte]}
defaultRole: staf
roles:
  staff: {allow: {"*": {verbs: [find, insert]}}}
  customer:
    identity: Customer
    allow:
      Customer: {verbs: [find], scope: self, hide: [nmae]}
      Order: {verbs: [find]}
      Note: {verbs: [find], scope: order.custmer, where: {bdy: x}}
approvals:
  - {entity: Order, transitions: [Shipp], by: [boss]}
  - {entity: Order, when: "row.totl > 1"}
