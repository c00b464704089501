entities:
  AllowedRecipient:
    key: address
    properties: {address: string}

  Email:
    label: subject
    properties:
      to: {type: string, required: true, description: One address}
      subject: {type: string, required: true, maxLength: 200}
      body: {type: text, required: true}
    lifecycle:
      property: status
      initial: draft
      transitions:
        Send: {from: [draft], to: sent, require: [recipientAllowed], then: [deliver]}

guards:
  recipientAllowed:
    find: {entity: AllowedRecipient, filters: {address: "${row.to}"}}
    match: some
    message: That address is not on the allowlist. Find AllowedRecipient for those that are.

actions:
  deliver:
    email: {to: "${row.to}", subject: "${row.subject}", body: "${row.body}"}
