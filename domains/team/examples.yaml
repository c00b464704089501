- title: What breaks if the ledger is down?
  prompt: Which services depend on the ledger, directly or not, and who owns them?
  operations:
    - op: find
      entity: Service
      filters: {name: ledger}
      fields: [name]
      relations: [{rel: dependents, fields: [name, tier, owner]}]

- title: Before touching payments
  prompt: I am about to change payments. What should I know?
  operations:
    - op: find
      entity: Service
      filters: {name: payments}
      relations:
        - {rel: decisions, fields: [number, title, status]}
        - {rel: incidents, fields: [number, title, lesson]}

- title: Remember a new service, which waits for a person
  prompt: The money team has added a service called refunds, which calls payments. Remember that.
  operations:
    - {op: create, entity: Service, as: refunds, data: {name: refunds, owner: money, summary: Decides and schedules refunds.}}
    - {op: link, relation: dependsOn, from: {ref: refunds}, to: {entity: Service, filters: {name: payments}}}

- title: Services by team
  prompt: How many services does each team own?
  operations:
    - {op: find, entity: Service, aggregate: {fn: count, by: [owner]}}

- title: Outages by team
  prompt: Whose services have had the most serious incidents, and when was the last?
  operations:
    - op: find
      entity: Incident
      aggregate: {by: [service.owner], measures: [outages, {as: latest, fn: max, field: date}]}
      sort: {field: outages, dir: desc}
