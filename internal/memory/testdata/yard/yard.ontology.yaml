entities:
  Worker:
    key: name
    properties: {name: string}
    relations:
      post: {to: Place, inverse: workers}
  Place:
    key: code
    label: [code, title]
    iri: geo:Site
    properties:
      code: string
      title: {type: string, unique: true, pattern: '^[A-Z]'}
      area: {type: decimal, min: 0}
    relations:
      within: {to: Place, many: true, inverse: holds, iri: "geo:within"}
    checks:
      - {guard: noCycle, on: [update]}
  Dock: {extends: Place, properties: {depth: integer}}
  Memo:
    properties: {body: text, secret: string}
    relations:
      author: {to: Worker, required: true, inverse: memos}
      readers: {to: Worker, many: true, inverse: reads}
  Permit:
    key: number
    properties: {number: integer, note: string, stamp: {type: string, readOnly: true}}
    lifecycle: {property: state, initial: asked, transitions: {Grant: {from: [asked], to: granted}}}
  Gauge:
    key: name
    properties: {name: string, feet: integer, inches: {type: integer, compute: "row.feet * 12"}}
guards:
  noCycle:
    ask: "ASK { ?place geo:within ?place ; yard:code ?code }"
    bind: {place: "${row}", code: "${row.code}"}
    answer: false
    message: A place is not within itself.
