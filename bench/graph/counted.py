#!/usr/bin/env python3
"""Copy the queries, and write each again inside COUNT(*), so that no time goes into its results: counted.py QUERY_DIR OUT_DIR."""
import pathlib
import sys

source, out = map(pathlib.Path, sys.argv[1:])
out.mkdir(exist_ok=True)
for path in source.glob("*.rq"):
    text = path.read_text()
    prologue, select = text.split("SELECT", 1)
    (out / path.name).write_text(text)
    (out / f"{path.stem}-counted.rq").write_text(f"{prologue}SELECT (COUNT(*) AS ?rows) WHERE {{ {{ SELECT{select} }} }}\n")
