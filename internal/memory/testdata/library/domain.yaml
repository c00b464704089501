name: Library
seed: [facts.ttl]
memory:
  ontologies: [library.ttl]
  shapes: [library.shapes]
  entailment: owl-rl
  documents: {"https://library.example/datasets": datasets.shapes}
