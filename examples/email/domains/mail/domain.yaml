name: Mail
description: Mail that an agent may send, to a few addresses only
ontology: mail.ontology.yaml
seed: [seed.yaml]
defaultRole: agent
roles:
  # The agent can read the allowlist, and has no way to add to it.
  agent:
    allow:
      Email: {verbs: [find, create, transition]}
      AllowedRecipient: {verbs: [find]}
  postmaster:
    allow: {"*": {verbs: ["*"]}}
