valueSets:
  Species: [dog, cat, Rabbit]
entities:
  Person:
    abstract: true
    key: email
    properties: {email: string, name: string}
  Owner:
    extends: Person
    properties:
      petCount: {type: integer, rollup: {fn: count, path: pets}}
  Vet:
    extends: Person
    properties:
      licence: {type: string, unique: true}
  Pet:
    properties:
      name: string
      species: Species
      born: date
      seen: datetime
      weight: float
      chip: integer
      insured: boolean
      tag: uuid
      notes: json
      spent: {type: decimal, scale: 3, rollup: {fn: sum, path: orders.amount}}
      usual: {type: decimal, scale: 1, rollup: {fn: avg, path: orders.amount}}
      lastGroup: {type: text, rollup: {fn: max, path: orders.Group}}
    relations:
      owner: {to: Owner, inverse: pets, onDelete: clear}
      mother: {to: Pet, inverse: young, onDelete: clear}
      treatedBy: {to: Vet, many: true, inverse: patients}
  Order: # its names are reserved words of SQL
    properties:
      select: {type: integer, default: 1}
      Group: text
      price: {type: decimal, scale: 2}
      amount: {type: decimal, scale: 2, compute: "row.price * row.select"}
    relations:
      from: {to: Pet, required: true, inverse: orders, onDelete: cascade}
    lifecycle:
      property: status
      initial: open
      transitions:
        Pay: {from: [open], to: paid}
  Slot:
    key: [vet, at]
    properties: {at: datetime, room: string}
    relations:
      vet: {to: Vet, inverse: slots}
  Booking:
    key: code
    properties: {code: string, room: string}
    lifecycle:
      property: state
      initial: asked
      transitions:
        Confirm: {from: [asked], to: confirmed, require: [roomIsFree]}
  Sample:
    key: n
    properties:
      n: integer
      word: string
      whole: integer
      money: {type: decimal, scale: 2}
      ratio: float
      flag: boolean
      day: date
      moment: datetime
      token: uuid
      data: json
guards:
  roomIsFree:
    find: {entity: Booking, filters: {room: "${row.room}", state: confirmed}}
    match: none
    message: The room is taken.
