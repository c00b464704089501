entities:
  Member:
    label: [first, last]
    properties:
      first: string
      last: string
      email: {type: string, unique: true}
      phone: string
      city: string
      born: date
    then: {create: [welcome], update: [welcome]}
  Payment:
    properties: {amount: integer}
    relations: {member: {to: Member, inverse: payments, onDelete: cascade}}
  Refund:
    properties: {amount: integer, to: string}
  Coach:
    key: handle
    properties: {handle: string, name: string, phone: string}
actions:
  welcome: {webhook: {url: "${env.GYM_HOOK}"}}
commands:
  change_phone:
    description: Give a member another number.
    params: {member: Member, phone: string}
    steps: [{op: update, ref: member, data: {phone: "${phone}"}}]
    returns: {ref: member}
