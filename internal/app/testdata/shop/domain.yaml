name: Shop
timezone: Asia/Tokyo
ontology: shop.ontology.yaml
seed: [seed.yaml]
sources:
  primary: {url: "${env.SHOP_PRIMARY:-embedded}"}
  reviews: {url: "${env.SHOP_REVIEWS:-embedded}", entities: [Review]}
defaultRole: staff
roles:
  staff: {allow: {"*": {verbs: ["*"]}}}
  boss: {allow: {"*": {verbs: ["*"]}}}
  customer:
    identity: Customer
    allow:
      Customer: {verbs: [find, update], scope: self, readOnly: [name], hide: [risk]}
      Product: {verbs: [find], scope: all, hide: [cost], where: {listed: true}}
      Order: {verbs: [find, create, update, delete, transition], transitions: [Place], scope: customer, hide: [flag]}
      Line: {verbs: [find, create, update, delete], scope: order.customer}
      Review: {verbs: [find, create, update], scope: author}
      Tag: {verbs: [find], scope: all}
approvals:
  - {entity: Line, verbs: [delete], when: "row.amount > 100"}
  - {entity: Person, verbs: [delete]}
  - {entity: Product, verbs: [update], when: "row.stock < 3"}
  - {entity: Tag, verbs: [unlink]}
  - {entity: Order, transitions: [Refund], by: [boss], fourEyes: true}
review: {expires: 10d}
