name: Customers
ontology: ontology.yaml
sources:
  primary: {url: "${env.BENCH_DB}", managed: false}
roles:
  plain:
    allow: {"*": {verbs: [find]}}
  scoped:
    identity: Region
    allow:
      Customer: {verbs: [find], scope: city.region}
      City: {verbs: [find], scope: region}
      Region: {verbs: [find], scope: self}
