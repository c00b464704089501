valueSets:
  Size: [small, large]
entities:
  Person:
    abstract: true
    key: email
    label: name
    properties: {email: string, name: {type: string, required: true, maxLength: 20}}
  Customer: {extends: Person, properties: {city: string, risk: integer}}
  Clerk: {extends: Person, properties: {badge: {type: string, unique: true, pattern: '^B\d+$'}}}
  Product:
    key: sku
    label: name
    properties:
      sku: string
      name: string
      size: Size
      price: {type: decimal, min: 0}
      cost: decimal
      margin: {type: decimal, compute: "row.price - row.cost"}
      stock: {type: integer, default: 10, min: 0}
      listed: {type: boolean, default: true}
      sold: {type: integer, rollup: {fn: sum, path: lines.quantity}}
    relations:
      tags: {to: Tag, many: true, inverse: products}
  Tag: {key: name, properties: {name: string}}
  Order:
    key: number
    properties:
      number: {type: string, generate: "O-{year}-{seq:3}"}
      note: text
      flag: string
      placed: {type: datetime, readOnly: true}
      total: {type: decimal, rollup: {fn: sum, path: lines.amount}}
    relations:
      customer: {to: Customer, required: true, inverse: orders}
      clerk: {to: Clerk, inverse: orders, onDelete: clear}
    lifecycle:
      property: status
      initial: cart
      transitions:
        Place: {from: [cart], to: placed, require: [hasLines], then: [stamp]}
        Ship: {from: [placed], to: shipped, then: [askForReview]}
        Empty: {from: [cart], to: cart, then: [dropLines]}
        Refund: {from: [placed, shipped], to: refunded}
  Line:
    properties:
      quantity: {type: integer, default: 1, min: 1}
      price: {type: decimal, default: "${row.product.price}"}
      amount: {type: decimal, compute: "row.price * row.quantity"}
    relations:
      order: {to: Order, required: true, inverse: lines, onDelete: cascade}
      product: {to: Product, required: true, inverse: lines}
    unique: [[order, product]]
    checks: [{check: "row.order.status == 'cart'", on: [create, update], message: The order is placed.}]
  Review:
    properties: {stars: integer, body: text}
    relations:
      author: {to: Customer, required: true, inverse: reviews}
      product: {to: Product, inverse: reviews}
guards:
  hasLines: {check: "row.total > 0", message: The cart is empty.}
actions:
  stamp:
    operations: [{op: update, entity: Order, filters: {number: "${row.number}"}, data: {placed: "${now}"}}]
  dropLines:
    operations: [{op: delete, entity: Line, filters: {order: "${row.number}"}}]
  askForReview:
    operations: [{op: create, entity: Review, data: {author: "${row.customer.email}", body: "How was ${row.number}?"}}]
