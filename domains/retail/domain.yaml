format: 1
name: Larkspur Goods
description: An online shop, whose customers change their orders by commands alone
timezone: America/New_York
ontology: retail.ontology.yaml
rules: retail.rules
seed: [seed.yaml]
examples: examples.yaml

sources:
  primary: {url: "${env.RETAIL_URL:-embedded}"}

defaultRole: staff
roles:
  staff:
    description: Runs the shop
    commands: "*"
    allow: {"*": {verbs: ["*"]}}
  customer:
    description: Looks after their own orders
    identity: Customer
    commands: "*"
    allow:
      Customer: {verbs: [find], scope: self}
      PaymentMethod: {verbs: [find], scope: customer}
      Order: {verbs: [find], scope: customer}
      Line: {verbs: [find], scope: order.customer}
      Payment: {verbs: [find], scope: order.customer}
      Product: {verbs: [find], scope: all}
      Item: {verbs: [find], scope: all}

approvals:
  - {entity: "*", verbs: [delete]}
  - {command: cancel_order, when: "order.paid > 10000", by: [staff]}
