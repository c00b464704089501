- title: A pet's history
  prompt: What have we done for Rex so far?
  operations:
    - op: find
      entity: Pet
      filters: {name: Rex}
      relations: [{rel: visits, fields: [date, diagnosis], relations: [{rel: treatments, fields: [name, amount]}]}]

- title: Register a pet and book it in
  prompt: Ann Lee has a new rabbit, Clover. Book it with June Park on 17 June 2024 at ten.
  operations:
    - {op: create, entity: Pet, as: clover, data: {name: Clover, species: rabbit}, resolve: {owner: {filters: {name: Ann Lee}}}}
    - op: create
      entity: Appointment
      data: {startsAt: "2024-06-17T10:00:00+01:00", endsAt: "2024-06-17T10:30:00+01:00", reason: First check}
      resolve: {pet: {ref: clover}, vet: {filters: {name: June Park}}}

- title: Check a patient in
  prompt: Haggis is here for his appointment.
  operations:
    - {op: transition, entity: Appointment, filters: {pet.name: Haggis, status: booked}, transition: CheckIn}
    - {op: find, entity: Visit, filters: {pet.name: Haggis}}

- title: Takings by month
  prompt: How much did we invoice each month?
  operations:
    - {op: find, entity: Invoice, filters: {status: {ne: draft}}, aggregate: {fn: sum, field: total, by: ["issuedOn:month"]}}

- title: Each vet's share of revenue
  prompt: Which vet brings in the most, and what part of the whole is that?
  operations:
    - op: find
      entity: Treatment
      aggregate: {by: [visit.vet.name], measures: [{as: revenue}, {as: pets, fn: countDistinct, field: visit.pet}]}
      compute: [{as: part, fn: share, of: [revenue]}]
      sort: {field: revenue, dir: desc}

- title: Pets that cost more than most
  prompt: Which pets have had more spent on them than the average pet?
  operations:
    - {op: find, entity: Treatment, as: perPet, aggregate: {by: [visit.pet], measures: [{as: spent, fn: sum, field: amount}]}}
    - {op: find, from: perPet, as: usual, aggregate: {fn: avg, field: spent}}
    - {op: find, from: perPet, filters: {spent: {gt: {from: usual, field: value}}}, fields: [visit.pet.name, spent]}
