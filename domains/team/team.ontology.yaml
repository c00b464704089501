valueSets:
  Tier: [critical, standard, experimental]
  Severity: [sev1, sev2, sev3]

entities:
  Service:
    description: Something that is deployed by itself, a database or a queue included
    key: name
    properties:
      name: {type: string, pattern: '^[a-z][a-z0-9-]*$', maxLength: 60, description: As in the deploy manifests}
      summary: {type: text, description: What it is for}
      tier: Tier
      language: string
    relations:
      owner: {to: Team, inverse: services}
      dependsOn: {to: Service, many: true, inverse: dependents, description: "Needs it to work, directly or through others"}

  Team:
    key: name
    properties:
      name: {type: string, pattern: '^[a-z][a-z0-9-]*$', maxLength: 60}
      mission: text
      channel: {type: string, description: Where to ask for help}

  Person:
    key: handle
    label: name
    properties:
      handle: {type: string, pattern: '^[a-z][a-z0-9-]*$', maxLength: 60}
      name: {type: string, required: true, maxLength: 200}
      expertise: text
    relations:
      memberOf: {to: Team, inverse: members}

  Decision:
    description: A choice of design, and why it was made
    key: number
    label: title
    properties:
      number: {type: string, generate: "ADR-{seq:3}"}
      title: {type: string, required: true, maxLength: 200}
      rationale: text
      date: {type: date, default: "${today}"}
    relations:
      author: {to: Person, inverse: decisions}
      supersedes: {to: Decision, inverse: supersededBy}
      affects: {to: Service, many: true, inverse: decisions}
    lifecycle:
      property: status
      initial: proposed
      transitions:
        Accept: {from: [proposed], to: accepted, require: [hasRationale]}
        Drop: {from: [proposed], to: dropped}
        Retire: {from: [accepted], to: retired}

  Incident:
    description: A time that a service failed its users
    key: number
    label: title
    properties:
      number: {type: string, generate: "INC-{seq:3}"}
      title: {type: string, required: true, maxLength: 200}
      severity: {type: Severity, required: true}
      date: {type: date, default: "${today}"}
      cause: text
      lesson: {type: text, description: What to do differently}
    relations:
      service: {to: Service, required: true, inverse: incidents, description: Where it began}
    measures:
      outages: {fn: count, filters: {severity: {lte: sev2}}, description: Incidents of sev1 or sev2}

guards:
  hasRationale: {check: "row.rationale != null", message: A decision is accepted with its rationale.}
