- title: Orders and what they hold
  prompt: Which orders are there, and what is in them?
  operations:
    - {op: find, entity: Order, fields: [number, status, paid], relations: [{rel: lines, fields: [item, price]}]}

- title: Sales by product
  prompt: What sells best?
  operations:
    - {op: find, entity: Line, aggregate: {by: [item.product.name], measures: [sales]}, sort: {field: sales, dir: desc}}

- title: Swap an item
  prompt: In order A-1002, make the shirt indigo. Take the difference from the gift card.
  operations:
    - {op: call, command: change_order_items, args: {order: A-1002, changes: [{item: shirt-l-white, newItem: shirt-l-indigo}], method: ines-gift}}

- title: Return an item
  prompt: The shoes of order A-1001 do not fit. Send them back.
  operations:
    - {op: call, command: return_items, args: {order: A-1001, items: [shoe-41], method: ines-card}}

- title: Cancel an order
  prompt: Cancel order A-1003. It was a mistake.
  operations:
    - {op: call, command: cancel_order, args: {order: A-1003, reason: ordered by mistake}}
