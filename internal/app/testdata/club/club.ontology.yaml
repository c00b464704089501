entities:
  Member:
    label: [name, email]
    properties:
      name: string
      email: string
      card: string
      login: {type: string, compute: "row.email + '/club'"}
    relations:
      teams: {to: Team, many: true, inverse: members}
      sponsor: {to: Member, inverse: sponsored, onDelete: clear}
    derived:
      reach: {fn: coalesce, of: [email, name]}
    checks: [{check: "row.name != 'Nobody'", message: "${row.email} needs a name."}]
    lifecycle:
      property: status
      initial: active
      transitions:
        Suspend: {from: [active], to: suspended, then: [tell]}
  Child: {extends: Member, label: guardian, properties: {guardian: string}}
  Team:
    key: name
    properties:
      name: string
      firstCard: {type: string, rollup: {fn: min, path: members.card}}
  Contact: {key: name, label: phone, properties: {name: string, city: string, phone: string}}
actions:
  tell:
    email: {to: ["${row.email}"], subject: Suspended, body: "Your card ${row.card} is kept."}
commands:
  change_card:
    params: {member: Member, card: string}
    steps: [{op: update, ref: member, data: {card: "${card}"}}]
  look_up:
    params: {member: Member}
    steps: [{check: "member.name != 'Bo'", message: "Call ${member.email} instead."}]
    returns: {ref: member}
