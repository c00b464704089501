# The shop, its goods and its customers are invented.

- {op: create, entity: Product, data: {id: shirt, name: Linen shirt}}
- {op: create, entity: Item, data: {id: shirt-m-white, product: shirt, price: "48.00", options: {size: M, colour: white}}}
- {op: create, entity: Item, data: {id: shirt-l-white, product: shirt, price: "48.00", options: {size: L, colour: white}}}
- {op: create, entity: Item, data: {id: shirt-l-indigo, product: shirt, price: "54.50", options: {size: L, colour: indigo}}}
- {op: create, entity: Item, data: {id: shirt-s-indigo, product: shirt, price: "54.50", options: {size: S, colour: indigo}, available: false}}
- {op: create, entity: Product, data: {id: shoe, name: Trail shoe}}
- {op: create, entity: Item, data: {id: shoe-41, product: shoe, price: "119.00", options: {size: "41"}}}
- {op: create, entity: Item, data: {id: shoe-42, product: shoe, price: "119.00", options: {size: "42"}}}
- {op: create, entity: Product, data: {id: kettle, name: Kettle}}
- {op: create, entity: Item, data: {id: kettle-steel, product: kettle, price: "39.90", options: {finish: steel}}}
- {op: create, entity: Item, data: {id: kettle-copper, product: kettle, price: "89.90", options: {finish: copper}}}

- {op: create, entity: Customer, data: {id: ines, name: Ines Duarte, email: ines@mail.example, address: &ines {line1: 14 Alder Row, line2: "", city: Albany, state: NY, zip: "12207", country: USA}}}
- {op: create, entity: PaymentMethod, data: {id: ines-card, customer: ines, kind: card}}
- {op: create, entity: PaymentMethod, data: {id: ines-gift, customer: ines, kind: gift card, balance: "20.00"}}
- {op: create, entity: Customer, data: {id: theo, name: Theo Brandt, email: theo@mail.example, address: &theo {line1: 902 Quarry Road, line2: Apt 3, city: Tulsa, state: OK, zip: "74103", country: USA}}}
- {op: create, entity: PaymentMethod, data: {id: theo-paypal, customer: theo, kind: paypal}}

- {op: create, entity: Order, data: {number: A-1001, customer: ines, address: *ines, status: delivered}}
- {op: create, entity: Line, data: {order: A-1001, item: shoe-41, price: "119.00"}}
- {op: create, entity: Line, data: {order: A-1001, item: shirt-m-white, price: "48.00"}}
- {op: create, entity: Payment, data: {order: A-1001, method: ines-card, kind: payment, amount: "167.00"}}

- {op: create, entity: Order, data: {number: A-1002, customer: ines, address: *ines}}
- {op: create, entity: Line, data: {order: A-1002, item: shirt-l-white, price: "48.00"}}
- {op: create, entity: Line, data: {order: A-1002, item: kettle-steel, price: "39.90"}}
- {op: create, entity: Payment, data: {order: A-1002, method: ines-gift, kind: payment, amount: "87.90"}}

- {op: create, entity: Order, data: {number: A-1003, customer: theo, address: *theo}}
- {op: create, entity: Line, data: {order: A-1003, item: kettle-copper, price: "89.90"}}
- {op: create, entity: Payment, data: {order: A-1003, method: theo-paypal, kind: payment, amount: "89.90"}}
