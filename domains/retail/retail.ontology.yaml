valueSets:
  MethodKind: [card, paypal, gift card]
  PaymentKind: [payment, refund]
  CancelReason: [no longer needed, ordered by mistake]

entities:
  Customer:
    key: id
    label: name
    properties:
      id: string
      name: {type: string, required: true}
      email: {type: string, required: true}
      address: {type: json, description: Where new orders go}

  PaymentMethod:
    key: id
    properties:
      id: string
      kind: {type: MethodKind, required: true}
      balance: {type: decimal, min: 0, description: Of a gift card}
    relations:
      customer: {to: Customer, required: true, inverse: paymentMethods}

  Product:
    key: id
    label: name
    properties: {id: string, name: {type: string, required: true}}

  Item:
    description: One variant of a product
    key: id
    properties:
      id: string
      options: json
      price: {type: decimal, min: 0, required: true}
      available: {type: boolean, default: true, required: true}
    relations:
      product: {to: Product, required: true, inverse: items}

  Order:
    key: number
    properties:
      number: string
      address: json
      paid: {type: decimal, rollup: {fn: sum, path: payments.net}}
      cancelReason: CancelReason
      difference: {type: decimal, description: What an exchange will cost the customer. It may be negative}
    relations:
      customer: {to: Customer, required: true, inverse: orders}
      settleBy: {to: PaymentMethod, description: For a return or an exchange}
    lifecycle:
      initial: pending
      transitions:
        Cancel: {from: [pending], to: cancelled}
        Amend: {from: [pending], to: amended}
        Process: {from: [pending, amended], to: processed}
        Deliver: {from: [processed], to: delivered}
        RequestReturn: {from: [delivered], to: returning}
        RequestExchange: {from: [delivered], to: exchanging}

  Line:
    description: One piece of an order
    properties:
      price: {type: decimal, min: 0, required: true}
      returned: {type: boolean, default: false, required: true}
    relations:
      order: {to: Order, required: true, inverse: lines, onDelete: cascade}
      item: {to: Item, required: true}
      exchangeFor: Item
    measures:
      sales: {fn: sum, field: price, filters: {order.status: {ne: cancelled}}, description: "What was ordered, unless it was cancelled"}

  Payment:
    properties:
      kind: {type: PaymentKind, required: true}
      amount: {type: decimal, min: 0, required: true}
      net: {type: decimal, compute: "row.kind == 'refund' ? -row.amount : row.amount"}
    relations:
      order: {to: Order, required: true, inverse: payments}
      method: {to: PaymentMethod, required: true}
    checks:
      - {check: "row.method.customer == row.order.customer", message: An order is paid by its own customer.}
      - check: "row.method.kind != 'gift card' || row.net <= row.method.balance"
        on: [create]
        message: "The gift card is short by ${row.net - row.method.balance}."
    then: {create: [chargeGiftCard]}

actions:
  chargeGiftCard:
    operations:
      - {when: "row.method.kind == 'gift card'", op: update, ref: row.method, data: {balance: {add: "${-row.net}"}}}

commands:
  cancel_order:
    description: Cancel a pending order, and pay back what was paid. A gift card is credited at once.
    params:
      order: Order
      reason: CancelReason
    steps:
      - {op: transition, ref: order, transition: Cancel}
      - {op: update, ref: order, data: {cancelReason: "${reason}"}}
      - for: method
        in: order.payments.map(p, p.method).distinct()
        steps:
          - let: {paid: "sum(order.payments.filter(p, p.method == method).map(p, p.net))"}
          - {when: paid > 0, op: create, entity: Payment, data: {order: "${order}", method: "${method}", kind: refund, amount: "${paid}"}}
    returns: {ref: order, relations: [payments]}

  change_customer_address:
    description: Change where a customer's new orders go.
    params:
      customer: Customer
      address: &address
        properties: {line1: string, line2: {type: string, default: ""}, city: string, state: string, zip: string, country: string}
    steps:
      - {op: update, ref: customer, data: {address: "${address}"}}
    returns: {ref: customer}

  change_order_address:
    description: Send an order that has not been processed to another address.
    params: {order: Order, address: *address}
    steps:
      - &unprocessed {check: "order.status in ['pending', 'amended']", message: "The order is ${order.status}, so it cannot be changed."}
      - {op: update, ref: order, data: {address: "${address}"}}
    returns: {ref: order}

  change_order_payment:
    description: Pay for an order that has not been processed in another way. The first payment is refunded.
    params: {order: Order, method: PaymentMethod}
    steps:
      - *unprocessed
      - {check: order.payments.size() == 1, message: Only an order with one payment can be paid anew.}
      - let: {first: "order.payments[0]"}
      - {check: method != first.method, message: The order was paid that way.}
      - {op: create, entity: Payment, data: {order: "${order}", method: "${method}", kind: payment, amount: "${first.amount}"}}
      - {op: create, entity: Payment, data: {order: "${order}", method: "${first.method}", kind: refund, amount: "${first.amount}"}}
    returns: {ref: order, relations: [payments]}

  change_order_items:
    description: Swap items of a pending order for other variants, and settle the difference. It works once for each order, so list them all.
    params: &swap
      order: Order
      changes: {many: true, properties: {item: Item, newItem: Item}}
      method: {type: PaymentMethod, description: Pays or receives the difference.}
    steps:
      - {op: transition, ref: order, transition: Amend}
      - &held
        check: changes.all(c, changes.filter(d, d.item == c.item).size() <= order.lines.filter(l, l.item == c.item).size())
        message: The order does not hold those items.
      - &variants {check: "changes.all(c, c.newItem.product == c.item.product && c.newItem.available)", message: An item can only become an available variant of the same product.}
      - {check: "changes.all(c, c.newItem != c.item)", message: An item cannot be swapped for itself.}
      - let: {before: "sum(order.lines.map(l, l.price))"}
      - for: c
        in: changes
        steps:
          - {op: update, ref: "order.lines.filter(l, l.item == c.item)[0]", data: {item: "${c.newItem}", price: "${c.newItem.price}"}}
      - let: {due: "sum(order.lines.map(l, l.price)) - before"}
      - op: create
        entity: Payment
        data: {order: "${order}", method: "${method}", kind: "${due > 0 ? 'payment' : 'refund'}", amount: "${math.abs(due)}"}
    returns: {ref: order, relations: [lines, payments]}

  exchange_items:
    description: Ask to exchange items of a delivered order for other variants. It works once for each order, so list them all.
    params: *swap
    steps:
      - {op: transition, ref: order, transition: RequestExchange}
      - *held
      - *variants
      - {check: method.customer == order.customer, message: An order is paid by its own customer.}
      - for: c
        in: changes
        steps:
          - {op: update, ref: "order.lines.filter(l, l.item == c.item && l.exchangeFor == null)[0]", data: {exchangeFor: "${c.newItem}"}}
      - let: {due: "sum(order.lines.filter(l, l.exchangeFor != null).map(l, l.exchangeFor.price - l.price))"}
      - {check: "method.kind != 'gift card' || due <= method.balance", message: "The gift card is short by ${due - method.balance}."}
      - {op: update, ref: order, data: {difference: "${due}", settleBy: "${method}"}}
    returns: {ref: order, relations: [lines]}

  return_items:
    description: Ask to return items of a delivered order. It works once for each order, so list them all.
    params:
      order: Order
      items: {type: Item, many: true, description: Name an item once for each piece.}
      method: {type: PaymentMethod, description: Receives the refund.}
    steps:
      - {op: transition, ref: order, transition: RequestReturn}
      - check: method == order.payments[0].method || (method.kind == 'gift card' && method.customer == order.customer)
        message: A refund goes to the method that paid, or to a gift card of the customer.
      - for: item
        in: items
        steps:
          - let: {kept: "order.lines.filter(l, l.item == item && !l.returned)"}
          - {check: kept.size() > 0, message: "The order does not hold so many of the item ${item}."}
          - {op: update, ref: "kept[0]", data: {returned: true}}
      - {op: update, ref: order, data: {settleBy: "${method}"}}
    returns: {ref: order, relations: [lines]}
