# The clinic, its people and their animals are invented.

# Vets
- {op: create, entity: Vet, data: {email: hanna@elm-street-vets.example, name: Hanna Lindqvist, licence: V-1042}}
- {op: create, entity: Vet, data: {email: omar@elm-street-vets.example, name: Omar Haddad, licence: V-2217}}
- {op: create, entity: Vet, data: {email: june@elm-street-vets.example, name: June Park, licence: V-3380}}

# Owners
- {op: create, entity: Owner, data: {email: ann@mail.example, name: Ann Lee, phone: 0113 496 0101}}
- {op: create, entity: Owner, data: {email: bilal@mail.example, name: Bilal Qureshi, phone: 0113 496 0244}}
- {op: create, entity: Owner, data: {email: carmen@mail.example, name: Carmen Ortiz, phone: 0113 496 0387}}
- {op: create, entity: Owner, data: {email: dmitri@mail.example, name: Dmitri Volkov, phone: 0113 496 0412}}
- {op: create, entity: Owner, data: {email: esi@mail.example, name: Esi Mensah, phone: 0113 496 0559}}
- {op: create, entity: Owner, data: {email: fiona@mail.example, name: Fiona MacLeod, phone: 0113 496 0673}}

# Pets
- {op: create, entity: Pet, data: {id: 1, name: Rex, species: dog, breed: Labrador, born: 2018-04-02, owner: ann@mail.example}}
- {op: create, entity: Pet, data: {id: 2, name: Mimi, species: cat, breed: British shorthair, born: 2021-09-14, owner: ann@mail.example}}
- {op: create, entity: Pet, data: {id: 3, name: Sultan, species: cat, breed: Persian, born: 2015-01-30, owner: bilal@mail.example}}
- {op: create, entity: Pet, data: {id: 4, name: Pepe, species: rabbit, breed: Dwarf lop, born: 2022-06-11, owner: carmen@mail.example}}
- {op: create, entity: Pet, data: {id: 5, name: Luna, species: dog, breed: Border collie, born: 2020-11-23, owner: carmen@mail.example}}
- {op: create, entity: Pet, data: {id: 6, name: Boris, species: dog, breed: Dachshund, born: 2012-07-08, owner: dmitri@mail.example}}
- {op: create, entity: Pet, data: {id: 7, name: Kiwi, species: bird, breed: Budgerigar, owner: esi@mail.example}}
- {op: create, entity: Pet, data: {id: 8, name: Luna, species: cat, born: 2023-03-19, owner: esi@mail.example}}
- {op: create, entity: Pet, data: {id: 9, name: Haggis, species: dog, breed: Scottish terrier, born: 2019-12-31, owner: fiona@mail.example}}

# Appointments
- {op: create, entity: Appointment, data: {id: 1, pet: 1, vet: hanna@elm-street-vets.example, startsAt: "2024-03-04T09:00:00Z", endsAt: "2024-03-04T09:30:00Z", reason: Yearly check and boosters, status: attended}}
- {op: create, entity: Appointment, data: {id: 2, pet: 3, vet: omar@elm-street-vets.example, startsAt: "2024-03-12T10:00:00Z", endsAt: "2024-03-12T10:30:00Z", reason: Drinks a lot and is losing weight, status: attended}}
- {op: create, entity: Appointment, data: {id: 3, pet: 5, vet: june@elm-street-vets.example, startsAt: "2024-04-09T14:00:00Z", endsAt: "2024-04-09T14:30:00Z", reason: Limps on the left foreleg, status: attended}}
- {op: create, entity: Appointment, data: {id: 4, pet: 6, vet: omar@elm-street-vets.example, startsAt: "2024-04-23T11:00:00Z", endsAt: "2024-04-23T11:30:00Z", reason: Bad breath, status: attended}}
- {op: create, entity: Appointment, data: {id: 5, pet: 8, vet: hanna@elm-street-vets.example, startsAt: "2024-05-07T09:00:00Z", endsAt: "2024-05-07T09:30:00Z", reason: Spaying, status: attended}}
- {op: create, entity: Appointment, data: {id: 6, pet: 4, vet: june@elm-street-vets.example, startsAt: "2024-05-14T15:00:00Z", endsAt: "2024-05-14T15:30:00Z", reason: Teeth check, status: missed}}
- {op: create, entity: Appointment, data: {id: 7, pet: 3, vet: omar@elm-street-vets.example, startsAt: "2024-06-11T10:00:00Z", endsAt: "2024-06-11T10:30:00Z", reason: Blood test after three months, status: booked}}
- {op: create, entity: Appointment, data: {id: 8, pet: 2, vet: hanna@elm-street-vets.example, startsAt: "2024-06-12T09:00:00Z", endsAt: "2024-06-12T09:30:00Z", reason: Boosters, status: booked}}
- {op: create, entity: Appointment, data: {id: 9, pet: 9, vet: june@elm-street-vets.example, startsAt: "2024-06-12T16:00:00Z", endsAt: "2024-06-12T16:30:00Z", reason: Itchy ears, status: booked}}

# Invoices
- {op: create, entity: Invoice, data: {number: INV-2024-0001, owner: ann@mail.example, status: paid, issuedOn: 2024-03-04}}
- {op: create, entity: Invoice, data: {number: INV-2024-0002, owner: bilal@mail.example, status: paid, issuedOn: 2024-03-12}}
- {op: create, entity: Invoice, data: {number: INV-2024-0003, owner: carmen@mail.example, status: issued, issuedOn: 2024-04-09}}
- {op: create, entity: Invoice, data: {number: INV-2024-0004, owner: dmitri@mail.example, status: issued, issuedOn: 2024-04-23}}
- {op: create, entity: Invoice, data: {number: INV-2024-0005, owner: esi@mail.example, status: draft}}

# Visits
- {op: create, entity: Visit, data: {id: 1, appointment: 1, pet: 1, vet: hanna@elm-street-vets.example, date: 2024-03-04, weightKg: "31.4", diagnosis: Healthy and a little heavy}}
- {op: create, entity: Visit, data: {id: 2, appointment: 2, pet: 3, vet: omar@elm-street-vets.example, date: 2024-03-12, weightKg: "3.6", diagnosis: Overactive thyroid, privateNotes: Hard to handle. Book two people.}}
- {op: create, entity: Visit, data: {id: 3, appointment: 3, pet: 5, vet: june@elm-street-vets.example, date: 2024-04-09, weightKg: "17.9", diagnosis: Sprained wrist}}
- {op: create, entity: Visit, data: {id: 4, appointment: 4, pet: 6, vet: omar@elm-street-vets.example, date: 2024-04-23, weightKg: "8.8", diagnosis: Gum disease, privateNotes: Faint heart murmur. Listen again next time.}}
- {op: create, entity: Visit, data: {id: 5, appointment: 5, pet: 8, vet: hanna@elm-street-vets.example, date: 2024-05-07, weightKg: "3.1", diagnosis: Spayed without trouble}}

# Treatments
- {op: create, entity: Treatment, data: {visit: 1, name: Consultation, price: "42.00", quantity: 1, invoice: INV-2024-0001}}
- {op: create, entity: Treatment, data: {visit: 1, name: Booster vaccination, price: "38.50", quantity: 1, invoice: INV-2024-0001}}
- {op: create, entity: Treatment, data: {visit: 2, name: Consultation, price: "42.00", quantity: 1, invoice: INV-2024-0002}}
- {op: create, entity: Treatment, data: {visit: 2, name: Blood panel, price: "86.00", quantity: 1, invoice: INV-2024-0002}}
- {op: create, entity: Treatment, data: {visit: 2, name: Thyroid tablets, price: "0.65", quantity: 90, invoice: INV-2024-0002}}
- {op: create, entity: Treatment, data: {visit: 3, name: Consultation, price: "42.00", quantity: 1, invoice: INV-2024-0003}}
- {op: create, entity: Treatment, data: {visit: 3, name: X-ray, price: "74.00", quantity: 2, invoice: INV-2024-0003}}
- {op: create, entity: Treatment, data: {visit: 3, name: Painkiller tablets, price: "1.20", quantity: 14, invoice: INV-2024-0003}}
- {op: create, entity: Treatment, data: {visit: 4, name: Dental cleaning, price: "210.00", quantity: 1, invoice: INV-2024-0004}}
- {op: create, entity: Treatment, data: {visit: 4, name: Tooth extraction, price: "35.00", quantity: 3, invoice: INV-2024-0004}}
- {op: create, entity: Treatment, data: {visit: 5, name: Spaying, price: "165.00", quantity: 1, invoice: INV-2024-0005}}
- {op: create, entity: Treatment, data: {visit: 5, name: Microchip, price: "22.00", quantity: 1, invoice: INV-2024-0005}}
