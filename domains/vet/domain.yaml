format: 1
name: Elm Street Vets
description: A small-animal clinic's patients, appointments and bills
timezone: Europe/London
ontology: vet.ontology.yaml
rules: vet.rules
prompt: vet_prompt.txt
seed: [seed.yaml]
examples: examples.yaml

sources:
  primary: {url: "${env.VET_URL:-embedded}"}

defaultRole: staff
roles:
  staff:
    description: Works at the clinic
    commands: "*"
    allow: {"*": {verbs: ["*"]}}
  owner:
    description: Looks after their own pets
    identity: Owner
    allow:
      Owner: {verbs: [find, update], scope: self, readOnly: [name]}
      Vet: {verbs: [find], scope: all, hide: [licence]}
      Pet: {verbs: [find, create, update], scope: owner}
      Appointment: {verbs: [find, create, transition], transitions: [Cancel], scope: pet.owner}
      Visit: {verbs: [find], scope: pet.owner, hide: [privateNotes]}
      Treatment: {verbs: [find], scope: visit.pet.owner}
      Invoice: {verbs: [find], scope: owner, where: {status: {ne: draft}}}

approvals:
  - {entity: "*", verbs: [delete]}
  - {entity: Invoice, transitions: [Issue], when: "row.total > 1000", by: [staff]}
