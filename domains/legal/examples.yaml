- title: A matter with its notes
  prompt: What is going on in MTR-2023-001? Show me the notes too.
  operations:
    - op: find
      entity: Matter
      filters: {matterNumber: MTR-2023-001}
      relations: [{rel: client, fields: [name]}, {rel: notes, sort: {field: createdDate}}]

- title: Active matters and their hearings
  prompt: Which matters are active, and when are their hearings?
  operations:
    - op: find
      entity: Matter
      filters: {status: active}
      fields: [matterNumber, title]
      relations: [{rel: hearings, fields: [kind, startsAt, court], sort: {field: startsAt}}]

- title: Log time and open a task
  prompt: Log 3.5 hours for Derek on MTR-2023-001, and have Sofia index the new exhibits.
  operations:
    - op: create
      entity: TimeEntry
      data: {matter: MTR-2023-001, hours: "3.5", description: Prepare for the deposition of the plant manager}
      resolve: {timekeeper: {filters: {name: Derek Okafor}}}
    - op: create
      entity: Task
      data: {matter: MTR-2023-001, title: Index the new exhibits}
      resolve: {assignee: {filters: {name: Sofia Ramirez}}}

- title: Unbilled work by client
  prompt: How much work have we not billed yet, by client?
  operations:
    - op: find
      entity: TimeEntry
      filters: {invoice: null}
      aggregate: {fn: sum, field: amount, by: [matter.client.name]}
      sort: {field: value, dir: desc}

- title: Engage a matter
  prompt: The conflict check on the Birchwood lease is clear. Take the matter on.
  operations:
    - {op: transition, entity: ConflictCheck, filters: {matter: MTR-2024-004}, transition: Clear}
    - {op: transition, entity: Matter, filters: {matterNumber: MTR-2024-004}, transition: Engage}
    - {op: find, entity: Document, filters: {matter: MTR-2024-004}}

- title: Note an ownership that bars an engagement, once a person approves
  prompt: Coldline Freight has bought Frostway Holdings. Note that for our conflict checks.
  operations:
    - {op: link, relation: owns, from: {entity: Party, filters: {name: Coldline Freight}}, to: {entity: Party, filters: {name: Frostway Holdings}}}

- title: Write an invoice off, which waits for a person
  prompt: Tallgrass Brewing has closed down. Write off INV-2024-0003.
  operations:
    - {op: transition, entity: Invoice, filters: {invoiceNumber: INV-2024-0003}, transition: WriteOff}

- title: Unpaid invoices
  prompt: Which invoices are still unpaid?
  operations:
    - {op: find, entity: Invoice, filters: {status: issued}, sort: {field: issuedDate}}

- title: Billing by client
  prompt: For each client, what have we billed, and how much of it has been paid?
  operations:
    - op: find
      entity: TimeEntry
      aggregate: {by: [matter.client.name], measures: [{as: billed}, {as: collectionRate}, {as: unbilled}]}
      having: {billed: {gt: 0}}
      sort: {field: billed, dir: desc}

- title: Hours month by month
  prompt: How did our hours change from month to month?
  operations:
    - op: find
      entity: TimeEntry
      aggregate: {by: ["date:month"], measures: [{as: worked, fn: sum, field: hours}], fill: true}
      compute:
        - {as: before, fn: previous, of: [worked]}
        - {as: change, fn: subtract, of: [worked, before]}
