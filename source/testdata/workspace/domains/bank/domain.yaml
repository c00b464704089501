name: Bank
ontology: bank.ontology.yaml
sources:
  market: {url: "go:rates", entities: [Rate]}
