entities:
  Customer:
    key: emial
    properties:
      email: strng
      name: {type: string, requierd: true}
      Name: string
      age: {type: integer, default: old, min: 5, max: 1}
      code: {type: string, pattern: "("}
  Order:
    properties:
      total: {type: decimal, rollup: {fn: sum, path: notes.amount}}
      double: {type: decimal, compute: "row.double * 2"}
      label: {type: string, compute: "row.id +"}
    relations:
      customer: {to: Customer, inverse: orders, onDelete: nullify}
      shop: {to: Shop}
    checks: [{check: "row.id", message: Not a condition.}]
    lifecycle:
      property: status
      initial: open
      transitions:
        Ship: {from: [open], to: shipped, require: [isPayed], then: [tell, mail]}
  Note:
    properties: {body: text}
    relations: {order: {to: Order, inverse: notes}}
  Loop: {extends: Loop}
guards:
  isPaid: {check: "true", message: Pay first.}
actions:
  tell: {operations: [{op: create, entity: Note, data: {body: "${row.nothing}", titel: x}}]}
