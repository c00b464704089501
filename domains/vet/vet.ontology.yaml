valueSets:
  Species: [dog, cat, rabbit, bird, other]

entities:
  Owner:
    key: email
    label: name
    properties:
      email: string
      name: {type: string, required: true, maxLength: 200}
      phone: string

  Vet:
    key: email
    label: name
    properties:
      email: string
      name: {type: string, required: true, maxLength: 200}
      licence: {type: string, unique: true}

  Pet:
    label: name
    properties:
      name: {type: string, required: true, maxLength: 100}
      species: {type: Species, required: true}
      breed: string
      born: date
    relations:
      owner: {to: Owner, required: true, inverse: pets}
    unique: [[owner, name]]

  Appointment:
    label: [startsAt, reason]
    properties:
      startsAt: {type: datetime, required: true}
      endsAt: {type: datetime, required: true}
      reason: {type: string, maxLength: 300}
    relations:
      pet: {to: Pet, required: true, inverse: appointments, onDelete: cascade}
      vet: {to: Vet, required: true, inverse: appointments}
    measures:
      due: {fn: count, filters: {status: {in: [attended, missed]}}, description: Appointments that were kept or missed}
      missed: {fn: count, filters: {status: missed}}
    derived:
      minutes: {fn: elapsed, of: [startsAt, endsAt], unit: minute}
      noShowRate: {fn: divide, of: [missed, due], description: The part of due appointments that were missed}
    checks:
      - {check: "row.endsAt > row.startsAt", message: An appointment ends after it starts.}
      - {guard: vetIsFree}
    lifecycle:
      property: status
      initial: booked
      transitions:
        CheckIn: {from: [booked], to: attended, then: [openVisit]}
        Cancel: {from: [booked], to: cancelled}
        MarkMissed: {from: [booked], to: missed}

  Visit:
    description: What the vet found and did
    label: [date, diagnosis]
    properties:
      date: {type: date, required: true, default: "${today}"}
      weightKg: {type: decimal, min: 0}
      diagnosis: string
      privateNotes: {type: text, description: For the clinic only}
    relations:
      pet: {to: Pet, required: true, inverse: visits}
      vet: {to: Vet, required: true, inverse: visits}
      appointment: {to: Appointment, unique: true, inverse: visit, onDelete: clear}

  Treatment:
    label: name
    properties:
      name: {type: string, required: true, maxLength: 200}
      price: {type: decimal, min: 0, required: true, description: Of one in pounds}
      quantity: {type: integer, min: 1, default: 1, required: true}
      amount: {type: decimal, compute: "row.price * row.quantity"}
    relations:
      visit: {to: Visit, required: true, inverse: treatments, onDelete: cascade}
      invoice: {to: Invoice, inverse: treatments, onDelete: clear}
    measures:
      revenue: {fn: sum, field: amount, filters: {invoice.status: {in: [issued, paid]}}, description: "What has been invoiced, paid or not"}
    checks:
      - {check: "row.invoice == null || row.invoice.status == 'draft'", on: [create, update, delete], message: An issued invoice is final.}
      - {check: "old.invoice == null || old.invoice.status == 'draft'", on: [update], message: An issued invoice is final.}
      - {check: "row.invoice == null || row.invoice.owner.email == row.visit.pet.owner.email", message: A treatment is billed to the pet's owner.}

  Invoice:
    key: number
    properties:
      number: {type: string, generate: "INV-{year}-{seq:4}"}
      total: {type: decimal, rollup: {fn: sum, path: treatments.amount}}
      issuedOn: {type: date, readOnly: true}
    relations:
      owner: {to: Owner, required: true, inverse: invoices}
    lifecycle:
      property: status
      initial: draft
      transitions:
        Issue: {from: [draft], to: issued, require: [hasAmount], then: [stampDate]}
        Pay: {from: [issued], to: paid}

guards:
  hasAmount: {check: "row.total > 0", message: The invoice has no treatments on it.}
  vetIsFree:
    find:
      entity: Appointment
      filters:
        id: {ne: "${row.id}"}
        vet: "${row.vet.email}"
        status: {in: [booked, attended]}
        startsAt: {lt: "${row.endsAt}"}
        endsAt: {gt: "${row.startsAt}"}
    match: none
    message: That vet has another appointment at the time.

actions:
  openVisit:
    operations: [{op: create, entity: Visit, data: {appointment: "${row.id}", pet: "${row.pet.id}", vet: "${row.vet.email}"}}]
  stampDate:
    operations: [{op: update, entity: Invoice, filters: {number: "${row.number}"}, data: {issuedOn: "${today}"}}]

commands:
  bill_visit:
    description: Issue an invoice to the pet's owner for all of a visit's treatments that are on none.
    params: {visit: Visit}
    steps:
      - {op: create, entity: Invoice, as: invoice, data: {owner: "${visit.pet.owner}"}}
      - for: treatment
        in: visit.treatments.filter(t, t.invoice == null)
        steps: [{op: update, ref: treatment, data: {invoice: "${invoice}"}}]
      - {op: transition, ref: invoice, transition: Issue}
    returns: {ref: invoice}
