valueSets:
  ClientKind: [individual, company]
  PracticeArea: [litigation, corporate, employment, real_estate, intellectual_property, estates]
  DocumentKind: [engagement_letter, pleading, contract, correspondence, memo, evidence]
  HearingKind: [status_conference, motion, deposition, mediation, trial]
  Priority: [low, normal, high]

entities:
  Staff:
    description: Someone who works at the firm
    abstract: true
    key: email
    label: name
    properties:
      email: string
      name: {type: string, required: true, maxLength: 200}
      title: string
      hourlyRate: {type: decimal, min: 0, required: true, description: In US dollars}
  Lawyer:
    extends: Staff
    properties:
      barNumber: {type: string, required: true, unique: true}
  Paralegal:
    extends: Staff
    properties:
      certified: {type: boolean, default: false}

  Client:
    description: A person or company that the firm acts for
    key: clientNumber
    label: name
    properties:
      clientNumber: {type: string, generate: "CL-{seq:4}"}
      name: {type: string, required: true, maxLength: 200}
      kind: {type: ClientKind, required: true}
      email: {type: string, required: true, unique: true, pattern: '^[^@\s]+@[^@\s]+$', description: Where invoices go}
      phone: string
      address: string
      creditNote: {type: text, description: The firm's view of how this client pays}

  Matter:
    description: One case or transaction for a client
    key: matterNumber
    label: [matterNumber, title]
    properties:
      matterNumber: {type: string, generate: "MTR-{year}-{seq:3}"}
      title: {type: string, required: true, maxLength: 300}
      practiceArea: {type: PracticeArea, required: true}
      opposingParty: string
      strategy: {type: text, description: For the firm's eyes only}
      openedDate: {type: date, default: "${today}"}
      closedDate: {type: date, readOnly: true}
      hoursLogged: {type: decimal, rollup: {fn: sum, path: timeEntries.hours}}
    relations:
      client: {to: Client, required: true, inverse: matters}
      leadLawyer: {to: Lawyer, inverse: leads}
      team: {to: Staff, many: true, inverse: worksOn}
    lifecycle:
      property: status
      initial: intake
      transitions:
        StartConflictCheck: {from: [intake], to: conflict_check, then: [openConflictCheck]}
        Engage: {from: [conflict_check], to: active, require: [conflictCheckCleared, hasLeadLawyer, clientNotAdverse], then: [createEngagementLetter]}
        Decline: {from: [intake, conflict_check], to: declined}
        Hold: {from: [active], to: on_hold}
        Resume: {from: [on_hold], to: active}
        Close: {from: [active, on_hold], to: closed, require: [noOpenTask, noUnpaidInvoice], then: [stampClosedDate]}

  ConflictCheck:
    description: The search for conflicts of interest that comes before an engagement
    properties:
      requestedDate: {type: date, default: "${today}"}
      findings: text
    relations:
      matter: {to: Matter, required: true, inverse: conflictChecks, onDelete: cascade}
      checkedBy: {to: Staff, inverse: conflictChecks}
    lifecycle:
      property: status
      initial: pending
      transitions:
        Clear: {from: [pending], to: cleared}
        Flag: {from: [pending], to: conflict_found}
        Waive: {from: [conflict_found], to: cleared, require: [hasFindings], description: The client has consented in writing}

  Document:
    label: title
    properties:
      title: {type: string, required: true, maxLength: 400}
      kind: {type: DocumentKind, required: true}
      createdDate: {type: date, default: "${today}"}
      privileged: {type: boolean, default: false, required: true, description: Work product that stays within the firm}
    relations:
      matter: {to: Matter, required: true, inverse: documents, onDelete: cascade}
      author: {to: Staff, inverse: documents}

  TimeEntry:
    description: Work on a matter, to be billed
    label: description
    properties:
      date: {type: date, default: "${today}", required: true}
      hours: {type: decimal, min: 0.1, max: 24, required: true}
      description: {type: string, maxLength: 500}
      rate: {type: decimal, min: 0, default: "${row.timekeeper.hourlyRate}", description: The timekeeper's own unless it is given}
      amount: {type: decimal, compute: "row.hours * row.rate"}
    relations:
      matter: {to: Matter, required: true, inverse: timeEntries}
      timekeeper: {to: Staff, required: true, inverse: timeEntries}
      invoice: {to: Invoice, inverse: timeEntries, onDelete: clear}
    measures:
      billed: {fn: sum, field: amount, filters: {invoice.status: {in: [issued, paid, written_off]}}, description: Fees on invoices that have gone out}
      collected: {fn: sum, field: amount, filters: {invoice.status: paid}}
      unbilled: {fn: sum, field: amount, filters: {invoice: null}, description: Work that is on no invoice yet}
    derived:
      collectionRate: {fn: divide, of: [collected, billed], description: The part of billed fees that has been paid}
    checks:
      - {check: "row.matter.status == 'active'", on: [create], message: Time can only be logged on an active matter.}
      - {check: "row.invoice == null || row.invoice.status == 'draft'", on: [create, update, delete], message: The time on an issued invoice is final.}
      - {check: "old.invoice == null || old.invoice.status == 'draft'", on: [update], message: The time on an issued invoice is final.}
      - {check: "row.invoice == null || row.invoice.matter.matterNumber == row.matter.matterNumber", message: Time is billed on an invoice of its own matter.}

  Task:
    label: title
    properties:
      title: {type: string, required: true, maxLength: 300}
      dueDate: date
      priority: {type: Priority, default: normal}
    relations:
      matter: {to: Matter, required: true, inverse: tasks, onDelete: cascade}
      assignee: {to: Staff, inverse: tasks}
    lifecycle:
      property: status
      initial: open
      transitions:
        Start: {from: [open], to: in_progress}
        Complete: {from: [open, in_progress], to: done}
        Cancel: {from: [open, in_progress], to: cancelled}

  Invoice:
    key: invoiceNumber
    properties:
      invoiceNumber: {type: string, generate: "INV-{year}-{seq:4}"}
      total: {type: decimal, rollup: {fn: sum, path: timeEntries.amount}}
      issuedDate: {type: date, readOnly: true}
      paidDate: {type: date, readOnly: true}
    relations:
      matter: {to: Matter, required: true, inverse: invoices}
    checks:
      - {check: "row.status == 'draft'", on: [delete], message: Only a draft invoice can be deleted. Write an issued one off.}
      - {check: "row.matter.matterNumber == old.matter.matterNumber", on: [update], message: An invoice stays with its matter.}
    lifecycle:
      property: status
      initial: draft
      transitions:
        Issue: {from: [draft], to: issued, require: [hasAmount], then: [stampIssuedDate, notifyClientInvoiceIssued]}
        RecordPayment: {from: [issued], to: paid, then: [stampPaidDate]}
        WriteOff: {from: [issued], to: written_off}

  Hearing:
    label: [kind, startsAt]
    properties:
      kind: {type: HearingKind, required: true}
      startsAt: {type: datetime, required: true}
      endsAt: {type: datetime, required: true}
      court: string
      outcome: text
    relations:
      matter: {to: Matter, required: true, inverse: hearings, onDelete: cascade}
      attending: {to: Lawyer, required: true, inverse: hearings}
    checks:
      - {check: "row.endsAt > row.startsAt", message: A hearing ends after it starts.}
      - {guard: lawyerIsFree}

  MatterNote:
    description: A note in a matter's file
    label: subject
    properties:
      subject: {type: string, required: true, maxLength: 300}
      body: text
      createdDate: {type: date, default: "${today}"}
    relations:
      aboutMatter: {to: Matter, required: true, inverse: notes}
      author: {to: Staff, inverse: notes}

  Party:
    description: A person or company that matters to a conflict check, client or not. It is kept in the memory
    key: handle
    label: name
    properties:
      handle: {type: string, pattern: '^[a-z][a-z0-9-]*$', maxLength: 60}
      name: {type: string, required: true, maxLength: 200}
    relations:
      client: {to: Client, unique: true, description: Set if the firm acts for this party}
      owns: {to: Party, many: true, inverse: ownedBy, description: Holds a controlling share of it}
      opposes: {to: Party, many: true, inverse: opposedBy, description: Is against it in a matter}

guards:
  clientNotAdverse:
    ask: "ASK { ?party l:client ?client ; l:adverseTo ?other . FILTER (?other != ?party) }"
    bind: {client: "${row.client}"}
    answer: false
    message: The client is adverse to another client of the firm, itself or through ownership.
  conflictCheckCleared:
    find:
      entity: ConflictCheck
      filters: {matter: "${row.matterNumber}", status: cleared}
      relations:
        - rel: matter
          relations: [{rel: conflictChecks, filters: {status: {ne: cleared}}, match: none}]
    match: some
    message: Every conflict check of the matter must be cleared first.
  hasLeadLawyer: {check: "row.leadLawyer != null", message: The matter needs a lead lawyer.}
  hasFindings: {check: "row.findings != null", message: Record the conflict and the client's consent in findings first.}
  hasAmount: {check: "row.total > 0", message: The invoice has no time entries on it.}
  noOpenTask:
    find: {entity: Task, filters: {matter: "${row.matterNumber}", status: {in: [open, in_progress]}}}
    match: none
    message: The matter has open tasks. Complete or cancel them first.
  noUnpaidInvoice:
    find: {entity: Invoice, filters: {matter: "${row.matterNumber}", status: {in: [draft, issued]}}}
    match: none
    message: The matter has an invoice that is neither paid nor written off.
  lawyerIsFree:
    find:
      entity: Hearing
      filters: {id: {ne: "${row.id}"}, attending: "${row.attending.email}", startsAt: {lt: "${row.endsAt}"}, endsAt: {gt: "${row.startsAt}"}}
    match: none
    message: That lawyer attends another hearing at the time.

actions:
  openConflictCheck:
    operations: [{op: create, entity: ConflictCheck, data: {matter: "${row.matterNumber}"}}]
  createEngagementLetter:
    operations:
      - op: create
        entity: Document
        data: {matter: "${row.matterNumber}", kind: engagement_letter, title: "Engagement letter: ${row.title}", author: "${row.leadLawyer.email}"}
  stampClosedDate:
    operations: [{op: update, entity: Matter, filters: {matterNumber: "${row.matterNumber}"}, data: {closedDate: "${today}"}}]
  stampIssuedDate:
    operations: [{op: update, entity: Invoice, filters: {invoiceNumber: "${row.invoiceNumber}"}, data: {issuedDate: "${today}"}}]
  stampPaidDate:
    operations: [{op: update, entity: Invoice, filters: {invoiceNumber: "${row.invoiceNumber}"}, data: {paidDate: "${today}"}}]
  notifyClientInvoiceIssued:
    email:
      to: "${row.matter.client.email}"
      subject: "Invoice ${row.invoiceNumber} for ${row.matter.title}"
      body: |
        Dear ${row.matter.client.name},

        Our invoice ${row.invoiceNumber} for ${row.matter.title} (${row.matter.matterNumber}) comes to USD ${row.total}.
        It is due within 30 days.

        Hartwell & Okafor LLP

commands:
  bill_matter:
    description: Put a matter's unbilled time on a new draft invoice.
    params:
      matter: Matter
      until: {type: date, default: "${today}", description: The last day to bill. Today if it is left out.}
    steps:
      - {op: find, entity: TimeEntry, as: unbilled, filters: {matter: "${matter}", invoice: null, date: {lte: "${until}"}}}
      - {check: unbilled.size() > 0, message: "${matter.matterNumber} has no unbilled time up to ${until}."}
      - {op: create, entity: Invoice, as: invoice, data: {matter: "${matter}"}}
      - {for: entry, in: unbilled, steps: [{op: update, ref: entry, data: {invoice: "${invoice}"}}]}
    returns: {ref: invoice, relations: [{rel: timeEntries, fields: [date, hours, amount]}]}
