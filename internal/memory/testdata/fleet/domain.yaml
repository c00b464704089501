format: 1
name: Fleet
memory: {ontologies: [fleet.ttl], shapes: [fleet.shapes], rules: [fleet.rules]}
