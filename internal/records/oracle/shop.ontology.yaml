valueSets:
  Tier: [gold, silver, Bronze]
  Status: [open, paid, cancelled]
entities:
  Region:
    key: id
    properties: {id: integer, name: string}
  Customer:
    key: id
    properties:
      id: integer
      name: string
      tier: Tier
      joined: date
      credit: decimal
      score: float
      active: boolean
      profile: json
      saleCount: {type: integer, rollup: {fn: count, path: sales}}
      paidTotal: {type: decimal, rollup: {fn: sum, path: sales.total, filters: {status: paid}}}
      usual: {type: decimal, scale: 1, rollup: {fn: avg, path: sales.total, filters: {status: {ne: cancelled}}}}
      lastDue: {type: date, rollup: {fn: max, path: sales.due, filters: {total: {gt: 5}}}}
    relations:
      region: {to: Region, inverse: customers}
      referrer: {to: Customer, inverse: referred}
    measures:
      spent: {fn: sum, field: sales.total, filters: {sales.status: {ne: cancelled}}}
    derived:
      ceiling: {fn: coalesce, of: [credit, referrer.credit, 1]}
  Sale:
    key: id
    properties: {id: integer, placed: datetime, shipped: datetime, due: date, status: Status, total: decimal, note: text}
    relations:
      customer: {to: Customer, inverse: sales}
    measures:
      revenue: {fn: sum, field: total, filters: {status: paid}}
      pieces: {fn: sum, field: lines.quantity}
    derived:
      delay: {fn: elapsed, of: [placed, shipped], unit: day}
      size: {fn: case, cases: [{filters: {total: {gte: 10}}, value: large}], else: small}
      perPiece: {fn: divide, of: [revenue, pieces], places: 3}
  Line:
    key: id
    properties: {id: integer, quantity: integer, price: {type: decimal, scale: 3}}
    relations:
      sale: {to: Sale, inverse: lines}
      product: {to: Product, inverse: lines}
    derived:
      amount: {fn: multiply, of: [quantity, price]}
  Product:
    key: id
    properties: {id: integer, name: string, weight: float, stock: integer}
    relations:
      tags: {to: Tag, many: true, inverse: products}
  Tag:
    key: id
    properties: {id: integer, name: string, priority: integer}
