name: Fleet
description: Vehicles whose speed an on-board assistant may set
ontology: fleet.ontology.yaml
seed: [seed.yaml]
defaultRole: driver
roles:
  # A driver has one vehicle, so an intent names none, and cannot name another.
  driver:
    identity: Driver
    allow:
      Driver: {verbs: [find], scope: self}
      Vehicle: {verbs: [find, update, transition], scope: driver, readOnly: [driver, speed]}
