entities:
  Customer:
    properties:
      name: {type: string, required: true}
      town: {type: integer, required: true}
  Sale:
    properties:
      day: {type: integer, required: true}
      status: {type: string, required: true}
      total: {type: decimal, scale: 2, required: true}
    relations:
      customer: {to: Customer, required: true, inverse: sales}
