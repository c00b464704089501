# Teams
- {op: create, entity: Team, data: {name: shop, mission: Everything from the first page to a placed order., channel: "#shop"}}
- {op: create, entity: Team, data: {name: money, mission: Takes payments and keeps the books straight., channel: "#money"}}
- {op: create, entity: Team, data: {name: platform, mission: "Databases, queues and sign-in for the other teams.", channel: "#platform-help"}}

# People
- {op: create, entity: Person, data: {handle: amara, name: Amara Nwosu, memberOf: shop, expertise: Front-end performance and accessibility.}}
- {op: create, entity: Person, data: {handle: jonas, name: Jonas Lindqvist, memberOf: shop, expertise: Search ranking and caching.}}
- {op: create, entity: Person, data: {handle: mei, name: Mei Tanaka, memberOf: money, expertise: "Card networks, refunds and reconciliation."}}
- {op: create, entity: Person, data: {handle: rafael, name: Rafael Souza, memberOf: money, expertise: Double-entry accounting.}}
- {op: create, entity: Person, data: {handle: zoe, name: Zoë Marchetti, memberOf: platform, expertise: PostgreSQL and Kafka in production.}}

# Services
- {op: create, entity: Service, data: {name: storefront, owner: shop, tier: critical, language: TypeScript, summary: The web shop that customers see.}}
- {op: create, entity: Service, data: {name: catalog, owner: shop, tier: standard, language: Python, summary: "Products, prices and their search."}}
- {op: create, entity: Service, data: {name: checkout, owner: shop, tier: critical, language: Go, summary: Turns a basket into an order.}}
- {op: create, entity: Service, data: {name: inventory, owner: shop, tier: critical, language: Go, summary: Counts and reserves stock.}}
- {op: create, entity: Service, data: {name: payments, owner: money, tier: critical, language: Go, summary: Charges cards and issues refunds through the card processor.}}
- {op: create, entity: Service, data: {name: ledger, owner: money, tier: critical, language: Kotlin, summary: The double-entry record of all money that moves.}}
- {op: create, entity: Service, data: {name: notifier, owner: platform, tier: standard, language: Python, summary: Sends order mail and text messages.}}
- {op: create, entity: Service, data: {name: auth, owner: platform, tier: critical, language: Go, summary: Signs customers and staff in.}}
- {op: create, entity: Service, data: {name: orders-db, owner: platform, tier: critical, summary: "The PostgreSQL cluster for orders, stock and the ledger."}}
- {op: create, entity: Service, data: {name: event-bus, owner: platform, tier: critical, summary: The Kafka cluster that carries order events.}}
- {op: link, relation: dependsOn, from: {entity: Service, filters: {name: storefront}}, to: {entity: Service, filters: {name: catalog}}}
- {op: link, relation: dependsOn, from: {entity: Service, filters: {name: storefront}}, to: {entity: Service, filters: {name: checkout}}}
- {op: link, relation: dependsOn, from: {entity: Service, filters: {name: storefront}}, to: {entity: Service, filters: {name: auth}}}
- {op: link, relation: dependsOn, from: {entity: Service, filters: {name: catalog}}, to: {entity: Service, filters: {name: inventory}}}
- {op: link, relation: dependsOn, from: {entity: Service, filters: {name: checkout}}, to: {entity: Service, filters: {name: inventory}}}
- {op: link, relation: dependsOn, from: {entity: Service, filters: {name: checkout}}, to: {entity: Service, filters: {name: payments}}}
- {op: link, relation: dependsOn, from: {entity: Service, filters: {name: checkout}}, to: {entity: Service, filters: {name: event-bus}}}
- {op: link, relation: dependsOn, from: {entity: Service, filters: {name: inventory}}, to: {entity: Service, filters: {name: orders-db}}}
- {op: link, relation: dependsOn, from: {entity: Service, filters: {name: payments}}, to: {entity: Service, filters: {name: ledger}}}
- {op: link, relation: dependsOn, from: {entity: Service, filters: {name: ledger}}, to: {entity: Service, filters: {name: orders-db}}}
- {op: link, relation: dependsOn, from: {entity: Service, filters: {name: notifier}}, to: {entity: Service, filters: {name: event-bus}}}

# Decisions
- {op: create, entity: Decision, data: {number: ADR-001, title: Checkout sends order mail itself, status: retired, date: 2023-02-14, author: amara, rationale: It was the shortest way to a first release.}}
- {op: create, entity: Decision, data: {number: ADR-002, title: Order events go through the event bus, status: accepted, date: 2024-03-05, author: zoe, supersedes: ADR-001, rationale: A slow mail server must not hold up an order.}}
- {op: create, entity: Decision, data: {number: ADR-003, title: Every charge carries an idempotency key, status: accepted, date: 2024-06-18, author: mei, rationale: A retry after a timeout must never charge a card twice.}}
- {op: create, entity: Decision, data: {number: ADR-004, title: Give the ledger a database of its own, status: proposed, date: 2025-01-21, author: rafael, rationale: Month-end reports compete with orders for the same disks.}}
- {op: link, relation: affects, from: {entity: Decision, filters: {number: ADR-001}}, to: {entity: Service, filters: {name: checkout}}}
- {op: link, relation: affects, from: {entity: Decision, filters: {number: ADR-002}}, to: {entity: Service, filters: {name: checkout}}}
- {op: link, relation: affects, from: {entity: Decision, filters: {number: ADR-002}}, to: {entity: Service, filters: {name: notifier}}}
- {op: link, relation: affects, from: {entity: Decision, filters: {number: ADR-003}}, to: {entity: Service, filters: {name: payments}}}
- {op: link, relation: affects, from: {entity: Decision, filters: {number: ADR-003}}, to: {entity: Service, filters: {name: checkout}}}
- {op: link, relation: affects, from: {entity: Decision, filters: {number: ADR-004}}, to: {entity: Service, filters: {name: ledger}}}
- {op: link, relation: affects, from: {entity: Decision, filters: {number: ADR-004}}, to: {entity: Service, filters: {name: orders-db}}}

# Incidents
- {op: create, entity: Incident, data: {number: INC-001, title: Cards were charged twice, severity: sev1, date: 2024-06-11, service: payments, cause: Checkout retried a charge that had timed out but succeeded., lesson: Never retry a write without an idempotency key.}}
- {op: create, entity: Incident, data: {number: INC-002, title: Orders stalled during a migration, severity: sev2, date: 2024-11-29, service: orders-db, cause: An index was built with a lock on the orders table., lesson: "Build indexes concurrently, and set a lock timeout."}}
