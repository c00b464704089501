# The firm, its clients and their matters are invented.

# Staff
- {op: create, entity: Lawyer, data: {email: miriam@hartwell-okafor.example, name: Miriam Hartwell, title: Managing partner, hourlyRate: "540.00", barNumber: IL-6204417}}
- {op: create, entity: Lawyer, data: {email: derek@hartwell-okafor.example, name: Derek Okafor, title: Partner, hourlyRate: "480.00", barNumber: IL-6281930}}
- {op: create, entity: Lawyer, data: {email: priya@hartwell-okafor.example, name: Priya Raman, title: Senior associate, hourlyRate: "360.00", barNumber: IL-6317752}}
- {op: create, entity: Lawyer, data: {email: tom@hartwell-okafor.example, name: Tomasz Wójcik, title: Associate, hourlyRate: "275.00", barNumber: IL-6340086}}
- {op: create, entity: Paralegal, data: {email: sofia@hartwell-okafor.example, name: Sofia Ramirez, title: Senior paralegal, hourlyRate: "165.00", certified: true}}
- {op: create, entity: Paralegal, data: {email: jonah@hartwell-okafor.example, name: Jonah Feld, title: Paralegal, hourlyRate: "130.00"}}

# Clients
- {op: create, entity: Client, data: {clientNumber: CL-0001, name: Meridian Foods, kind: company, email: legal@meridian-foods.example, phone: 312-555-0141, address: "2200 S Ashland Ave, Chicago", creditNote: Pays within two weeks.}}
- {op: create, entity: Client, data: {clientNumber: CL-0002, name: Elena Vasquez, kind: individual, email: elena.vasquez@mail.example, phone: 773-555-0117, address: "4815 N Damen Ave, Chicago", creditNote: Asked for instalments once.}}
- {op: create, entity: Client, data: {clientNumber: CL-0003, name: Northgate Robotics, kind: company, email: counsel@northgate-robotics.example, phone: 847-555-0162, address: "90 Innovation Dr, Evanston"}}
- {op: create, entity: Client, data: {clientNumber: CL-0004, name: Tallgrass Brewing, kind: company, email: owner@tallgrass-brewing.example, phone: 708-555-0188, address: "17 Canal St, Blue Island", creditNote: Closed its taproom. Unlikely to pay.}}
- {op: create, entity: Client, data: {clientNumber: CL-0005, name: Birchwood Dental, kind: company, email: office@birchwood-dental.example, phone: 630-555-0129, address: "310 Main St, Wheaton"}}
- {op: create, entity: Client, data: {clientNumber: CL-0006, name: Walter Nakamura, kind: individual, email: w.nakamura@mail.example, phone: 312-555-0175, address: "1400 N State Pkwy, Chicago"}}
- {op: create, entity: Client, data: {clientNumber: CL-0007, name: Coldline Freight, kind: company, email: legal@coldline-freight.example, phone: 219-555-0133, address: "5 Harbor Rd, Gary"}}

# Matters
- {op: create, entity: Matter, data: {matterNumber: MTR-2023-001, title: Meridian Foods v. Polar Logistics, practiceArea: litigation, status: active, client: CL-0001, leadLawyer: derek@hartwell-okafor.example, opposingParty: Polar Logistics, strategy: Press on the missing temperature logs. Settle above 400k., openedDate: 2023-03-06}}
- {op: create, entity: Matter, data: {matterNumber: MTR-2023-002, title: Vasquez wrongful termination, practiceArea: employment, status: active, client: CL-0002, leadLawyer: priya@hartwell-okafor.example, opposingParty: Lakeshore Medical Group, strategy: The timing of the dismissal carries the case., openedDate: 2023-06-19}}
- {op: create, entity: Matter, data: {matterNumber: MTR-2023-003, title: Northgate Series B financing, practiceArea: corporate, status: closed, client: CL-0003, leadLawyer: miriam@hartwell-okafor.example, openedDate: 2023-08-01, closedDate: 2023-12-15}}
- {op: create, entity: Matter, data: {matterNumber: MTR-2024-001, title: Northgate gripper patent licence, practiceArea: intellectual_property, status: active, client: CL-0003, leadLawyer: miriam@hartwell-okafor.example, opposingParty: Kessler Automation, openedDate: 2024-01-22}}
- {op: create, entity: Matter, data: {matterNumber: MTR-2024-002, title: Tallgrass distributor dispute, practiceArea: litigation, status: on_hold, client: CL-0004, leadLawyer: derek@hartwell-okafor.example, opposingParty: Prairie Beverage, strategy: Do no more work until the open invoice is settled., openedDate: 2024-02-12}}
- {op: create, entity: Matter, data: {matterNumber: MTR-2024-003, title: Nakamura estate plan, practiceArea: estates, status: active, client: CL-0006, leadLawyer: tom@hartwell-okafor.example, openedDate: 2024-04-08}}
- {op: create, entity: Matter, data: {matterNumber: MTR-2024-004, title: Birchwood office lease, practiceArea: real_estate, status: conflict_check, client: CL-0005, leadLawyer: tom@hartwell-okafor.example, opposingParty: Wheaton Commons, openedDate: 2024-05-20}}
- {op: create, entity: Matter, data: {matterNumber: MTR-2024-005, title: Coldline warehouse purchase, practiceArea: real_estate, status: conflict_check, client: CL-0007, leadLawyer: priya@hartwell-okafor.example, openedDate: 2024-05-28}}
- {op: create, entity: Matter, data: {matterNumber: MTR-2024-006, title: Meridian supplier agreements, practiceArea: corporate, status: intake, client: CL-0001, openedDate: 2024-06-03}}
- {op: link, relation: team, from: {entity: Matter, filters: {matterNumber: MTR-2023-001}}, to: {entity: Staff, filters: {email: derek@hartwell-okafor.example}}}
- {op: link, relation: team, from: {entity: Matter, filters: {matterNumber: MTR-2023-001}}, to: {entity: Staff, filters: {email: tom@hartwell-okafor.example}}}
- {op: link, relation: team, from: {entity: Matter, filters: {matterNumber: MTR-2023-001}}, to: {entity: Staff, filters: {email: sofia@hartwell-okafor.example}}}
- {op: link, relation: team, from: {entity: Matter, filters: {matterNumber: MTR-2023-002}}, to: {entity: Staff, filters: {email: priya@hartwell-okafor.example}}}
- {op: link, relation: team, from: {entity: Matter, filters: {matterNumber: MTR-2023-002}}, to: {entity: Staff, filters: {email: jonah@hartwell-okafor.example}}}
- {op: link, relation: team, from: {entity: Matter, filters: {matterNumber: MTR-2024-001}}, to: {entity: Staff, filters: {email: miriam@hartwell-okafor.example}}}
- {op: link, relation: team, from: {entity: Matter, filters: {matterNumber: MTR-2024-001}}, to: {entity: Staff, filters: {email: priya@hartwell-okafor.example}}}
- {op: link, relation: team, from: {entity: Matter, filters: {matterNumber: MTR-2024-003}}, to: {entity: Staff, filters: {email: tom@hartwell-okafor.example}}}
- {op: link, relation: team, from: {entity: Matter, filters: {matterNumber: MTR-2024-003}}, to: {entity: Staff, filters: {email: sofia@hartwell-okafor.example}}}

# Conflict checks
- {op: create, entity: ConflictCheck, data: {matter: MTR-2023-001, requestedDate: 2023-03-06, status: cleared, checkedBy: sofia@hartwell-okafor.example, findings: No earlier work for Polar Logistics.}}
- {op: create, entity: ConflictCheck, data: {matter: MTR-2023-002, requestedDate: 2023-06-19, status: cleared, checkedBy: jonah@hartwell-okafor.example}}
- {op: create, entity: ConflictCheck, data: {matter: MTR-2023-003, requestedDate: 2023-08-01, status: cleared, checkedBy: sofia@hartwell-okafor.example}}
- {op: create, entity: ConflictCheck, data: {matter: MTR-2024-001, requestedDate: 2024-01-22, status: cleared, checkedBy: sofia@hartwell-okafor.example}}
- {op: create, entity: ConflictCheck, data: {matter: MTR-2024-002, requestedDate: 2024-02-12, status: cleared, checkedBy: jonah@hartwell-okafor.example}}
- {op: create, entity: ConflictCheck, data: {matter: MTR-2024-003, requestedDate: 2024-04-08, status: cleared, checkedBy: jonah@hartwell-okafor.example}}
- {op: create, entity: ConflictCheck, data: {matter: MTR-2024-004, requestedDate: 2024-05-21, status: pending, checkedBy: sofia@hartwell-okafor.example}}
- {op: create, entity: ConflictCheck, data: {matter: MTR-2024-005, requestedDate: 2024-05-28, status: cleared, checkedBy: jonah@hartwell-okafor.example, findings: No match in the client list.}}

# Documents
- {op: create, entity: Document, data: {matter: MTR-2023-001, title: "Engagement letter: Meridian Foods v. Polar Logistics", kind: engagement_letter, createdDate: 2023-03-09, author: derek@hartwell-okafor.example, privileged: false}}
- {op: create, entity: Document, data: {matter: MTR-2023-001, title: Complaint for breach of contract, kind: pleading, createdDate: 2023-04-17, author: derek@hartwell-okafor.example, privileged: false}}
- {op: create, entity: Document, data: {matter: MTR-2023-001, title: Assessment of damages, kind: memo, createdDate: 2023-09-05, author: tom@hartwell-okafor.example, privileged: true}}
- {op: create, entity: Document, data: {matter: MTR-2023-001, title: Trailer temperature logs for July 2022, kind: evidence, createdDate: 2024-02-26, author: sofia@hartwell-okafor.example, privileged: false}}
- {op: create, entity: Document, data: {matter: MTR-2023-002, title: "Engagement letter: Vasquez wrongful termination", kind: engagement_letter, createdDate: 2023-06-22, author: priya@hartwell-okafor.example, privileged: false}}
- {op: create, entity: Document, data: {matter: MTR-2023-002, title: Charge of discrimination, kind: pleading, createdDate: 2023-08-14, author: priya@hartwell-okafor.example, privileged: false}}
- {op: create, entity: Document, data: {matter: MTR-2023-003, title: Stock purchase agreement, kind: contract, createdDate: 2023-11-30, author: miriam@hartwell-okafor.example, privileged: false}}
- {op: create, entity: Document, data: {matter: MTR-2024-001, title: Draft licence agreement, kind: contract, createdDate: 2024-04-02, author: priya@hartwell-okafor.example, privileged: false}}
- {op: create, entity: Document, data: {matter: MTR-2024-001, title: Range for the royalty, kind: memo, createdDate: 2024-03-11, author: miriam@hartwell-okafor.example, privileged: true}}
- {op: create, entity: Document, data: {matter: MTR-2024-002, title: Demand letter to Prairie Beverage, kind: correspondence, createdDate: 2024-02-20, author: derek@hartwell-okafor.example, privileged: false}}

# Invoices
- {op: create, entity: Invoice, data: {invoiceNumber: INV-2023-0001, matter: MTR-2023-001, status: paid, issuedDate: 2023-05-01, paidDate: 2023-05-12}}
- {op: create, entity: Invoice, data: {invoiceNumber: INV-2023-0002, matter: MTR-2023-003, status: paid, issuedDate: 2023-12-04, paidDate: 2023-12-14}}
- {op: create, entity: Invoice, data: {invoiceNumber: INV-2024-0001, matter: MTR-2023-002, status: paid, issuedDate: 2024-01-08, paidDate: 2024-02-19}}
- {op: create, entity: Invoice, data: {invoiceNumber: INV-2024-0002, matter: MTR-2023-001, status: issued, issuedDate: 2024-04-01}}
- {op: create, entity: Invoice, data: {invoiceNumber: INV-2024-0003, matter: MTR-2024-002, status: issued, issuedDate: 2024-03-04}}
- {op: create, entity: Invoice, data: {invoiceNumber: INV-2024-0004, matter: MTR-2024-001, status: draft}}

# Time
- {op: create, entity: TimeEntry, data: {matter: MTR-2023-001, timekeeper: derek@hartwell-okafor.example, date: 2023-03-14, hours: "2.5", rate: "480.00", description: Review the carriage contract with the client, invoice: INV-2023-0001}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2023-001, timekeeper: tom@hartwell-okafor.example, date: 2023-04-03, hours: "6.2", rate: "275.00", description: Draft the complaint, invoice: INV-2023-0001}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2023-001, timekeeper: sofia@hartwell-okafor.example, date: 2023-04-17, hours: "1.4", rate: "165.00", description: File and serve the complaint, invoice: INV-2023-0001}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2023-001, timekeeper: derek@hartwell-okafor.example, date: 2024-02-27, hours: "4.0", rate: "480.00", description: Review the temperature logs, invoice: INV-2024-0002}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2023-001, timekeeper: sofia@hartwell-okafor.example, date: 2024-03-05, hours: "5.5", rate: "165.00", description: Index the documents that Polar produced, invoice: INV-2024-0002}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2023-001, timekeeper: tom@hartwell-okafor.example, date: 2024-05-13, hours: "3.8", rate: "275.00", description: Draft the motion to compel}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2023-001, timekeeper: derek@hartwell-okafor.example, date: 2024-05-15, hours: "1.1", rate: "480.00", description: Revise the motion to compel}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2023-002, timekeeper: priya@hartwell-okafor.example, date: 2023-08-10, hours: "4.6", rate: "360.00", description: Prepare the charge of discrimination, invoice: INV-2024-0001}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2023-002, timekeeper: jonah@hartwell-okafor.example, date: 2023-11-02, hours: "2.0", rate: "130.00", description: Assemble the personnel file, invoice: INV-2024-0001}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2023-002, timekeeper: priya@hartwell-okafor.example, date: 2024-05-06, hours: "3.2", rate: "360.00", description: Draft the mediation statement}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2023-003, timekeeper: miriam@hartwell-okafor.example, date: 2023-10-12, hours: "7.5", rate: "540.00", description: Negotiate the term sheet, invoice: INV-2023-0002}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2023-003, timekeeper: priya@hartwell-okafor.example, date: 2023-11-27, hours: "9.0", rate: "360.00", description: Draft the closing documents, invoice: INV-2023-0002}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2024-001, timekeeper: miriam@hartwell-okafor.example, date: 2024-03-11, hours: "2.3", rate: "540.00", description: Advise on the royalty, invoice: INV-2024-0004}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2024-001, timekeeper: priya@hartwell-okafor.example, date: 2024-04-02, hours: "5.4", rate: "360.00", description: Draft the licence agreement, invoice: INV-2024-0004}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2024-002, timekeeper: derek@hartwell-okafor.example, date: 2024-02-19, hours: "3.0", rate: "480.00", description: Draft the demand letter, invoice: INV-2024-0003}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2024-003, timekeeper: tom@hartwell-okafor.example, date: 2024-04-22, hours: "2.7", rate: "275.00", description: Meet the client about the trust}}
- {op: create, entity: TimeEntry, data: {matter: MTR-2024-003, timekeeper: sofia@hartwell-okafor.example, date: 2024-04-29, hours: "1.5", rate: "165.00", description: List the assets}}

# Tasks
- {op: create, entity: Task, data: {matter: MTR-2023-001, title: File the motion to compel, assignee: tom@hartwell-okafor.example, dueDate: 2024-06-14, priority: high, status: in_progress}}
- {op: create, entity: Task, data: {matter: MTR-2023-001, title: Book a court reporter for the deposition, assignee: sofia@hartwell-okafor.example, dueDate: 2024-06-21, priority: normal, status: open}}
- {op: create, entity: Task, data: {matter: MTR-2023-001, title: Serve the first interrogatories, assignee: sofia@hartwell-okafor.example, dueDate: 2023-07-10, priority: high, status: done}}
- {op: create, entity: Task, data: {matter: MTR-2023-002, title: Send the mediation statement, assignee: priya@hartwell-okafor.example, dueDate: 2024-06-28, priority: high, status: open}}
- {op: create, entity: Task, data: {matter: MTR-2023-002, title: Collect pay statements for 2022, assignee: jonah@hartwell-okafor.example, dueDate: 2024-06-12, priority: normal, status: open}}
- {op: create, entity: Task, data: {matter: MTR-2024-001, title: Circulate the second draft of the licence, assignee: priya@hartwell-okafor.example, dueDate: 2024-06-18, priority: normal, status: in_progress}}
- {op: create, entity: Task, data: {matter: MTR-2024-002, title: Chase the open invoice, assignee: jonah@hartwell-okafor.example, dueDate: 2024-04-15, priority: low, status: open}}
- {op: create, entity: Task, data: {matter: MTR-2024-003, title: Arrange witnesses for the signing, assignee: sofia@hartwell-okafor.example, dueDate: 2024-07-08, priority: low, status: open}}

# Hearings
- {op: create, entity: Hearing, data: {matter: MTR-2023-001, kind: status_conference, startsAt: "2024-03-19T09:30:00-05:00", endsAt: "2024-03-19T10:00:00-05:00", court: "Cook County Circuit Court, room 2005", attending: derek@hartwell-okafor.example, outcome: Discovery closes on 30 September.}}
- {op: create, entity: Hearing, data: {matter: MTR-2023-001, kind: motion, startsAt: "2024-07-02T10:00:00-05:00", endsAt: "2024-07-02T11:30:00-05:00", court: "Cook County Circuit Court, room 2005", attending: derek@hartwell-okafor.example}}
- {op: create, entity: Hearing, data: {matter: MTR-2023-001, kind: deposition, startsAt: "2024-07-16T09:00:00-05:00", endsAt: "2024-07-16T16:00:00-05:00", attending: derek@hartwell-okafor.example}}
- {op: create, entity: Hearing, data: {matter: MTR-2023-002, kind: mediation, startsAt: "2024-07-10T13:00:00-05:00", endsAt: "2024-07-10T17:00:00-05:00", attending: priya@hartwell-okafor.example}}

# Notes, which live in the source `documents`
- {op: create, entity: MatterNote, data: {aboutMatter: MTR-2023-001, author: derek@hartwell-okafor.example, createdDate: 2023-03-07, subject: First meeting, body: Eleven loads of frozen produce spoiled in July 2022. Polar blames the loading dock.}}
- {op: create, entity: MatterNote, data: {aboutMatter: MTR-2023-001, author: sofia@hartwell-okafor.example, createdDate: 2024-02-26, subject: Gaps in the temperature logs, body: The logs of three trailers stop for six to nine hours on the days in question.}}
- {op: create, entity: MatterNote, data: {aboutMatter: MTR-2023-001, author: derek@hartwell-okafor.example, createdDate: 2024-05-09, subject: Call with opposing counsel, body: "Polar offers 180,000 and will not hand over the maintenance records without an order."}}
- {op: create, entity: MatterNote, data: {aboutMatter: MTR-2023-002, author: priya@hartwell-okafor.example, createdDate: 2023-06-20, subject: Timeline, body: Dismissed nine days after she reported the billing errors.}}
- {op: create, entity: MatterNote, data: {aboutMatter: MTR-2023-002, author: priya@hartwell-okafor.example, createdDate: 2024-04-30, subject: Mediation agreed, body: Both sides accept the mediator. The client would rather settle than testify.}}
- {op: create, entity: MatterNote, data: {aboutMatter: MTR-2024-001, author: miriam@hartwell-okafor.example, createdDate: 2024-03-08, subject: Terms that Kessler wants, body: Exclusive in Europe for five years. Northgate will give three.}}
- {op: create, entity: MatterNote, data: {aboutMatter: MTR-2024-002, author: derek@hartwell-okafor.example, createdDate: 2024-04-16, subject: On hold, body: No answer from the client since March.}}
- {op: create, entity: MatterNote, data: {aboutMatter: MTR-2024-003, author: tom@hartwell-okafor.example, createdDate: 2024-04-22, subject: Wishes, body: "The house goes to his daughter, and the rest into a trust for the grandchildren."}}
