#!/usr/bin/env python3
"""Time `rdf infer --entailment owl-rl` beside owlrl, and print Markdown: owl.py ONTOGATE [COPIES].

The data are copies of the tests' library. Exits 1 if the two infer different facts about its individuals.
"""
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

import owlrl
import rdflib

LIBRARY = pathlib.Path(__file__).resolve().parents[2] / "internal/memory/testdata/library"


def facts(graph: rdflib.Graph) -> set[tuple[rdflib.term.Node, ...]]:
    """Leave out the ontology's own closure, and what holds of every individual."""
    return {(s, p, o) for s, p, o in graph if isinstance(s, rdflib.URIRef) and s.startswith("urn:i:")
            and not isinstance(o, rdflib.BNode) and o != rdflib.OWL.Thing and not (p == rdflib.OWL.sameAs and s == o)}


def main() -> None:
    copies = int(sys.argv[2]) if sys.argv[2:] else 500
    one = (LIBRARY / "facts.ttl").read_text()
    # owlrl does not compare the last property of a key, and would take all the copies' books for one.
    text = (LIBRARY / "library.ttl").read_text().replace("; owl:hasKey (:isbn)", "") + one
    for i in range(1, copies):
        text += one.replace("<urn:i:>", f"<urn:i:{i}->").replace('"1"', f'"1-{i}"').replace("mailto:", f"mailto:{i}")
    graph = rdflib.Graph().parse(data=text)
    stated = len(graph)
    start = time.perf_counter()
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(graph)
    theirs = time.perf_counter() - start

    times = []
    with tempfile.NamedTemporaryFile("w", suffix=".ttl") as data:
        print(text, file=data, flush=True)
        for _ in range(5):
            start = time.perf_counter()
            inferred = subprocess.run([sys.argv[1], "rdf", "infer", "--entailment", "owl-rl", "--data", data.name], check=True, capture_output=True).stdout
            times.append(time.perf_counter() - start)
    if different := facts(graph) ^ facts(rdflib.Graph().parse(data=text).parse(data=inferred, format="nt")):
        sys.exit(f"{len(different)} facts differ, such as {different.pop()}")
    ours = statistics.median(times)
    print(f"| statements | facts compared | ontogate | owlrl {owlrl.__version__} | ratio |\n| ---: | ---: | ---: | ---: | ---: |")
    print(f"| {stated:,} | {len(facts(graph)):,} | {ours * 1000:.0f} ms | {theirs:.3g} s | {theirs / ours:.0f}x faster |")


if __name__ == "__main__":
    main()
