#!/usr/bin/env python3
"""Print the drivers' results as Markdown: report.py QUERY_DIR DATA_DIR [MORE_DATA_DIRS...].

The first folder holds the results of all four engines, the others only ontogate's.
Exits 1 if a count of ontogate's differs from a peer's.
"""
import dataclasses
import json
import pathlib
import statistics
import sys

# Label, ontogate's step, the peers' step that is timed, and theirs that has the same count.
STEPS = [
    ("parse Turtle", "parse_ttl", "parse_ttl", "parse_ttl"),
    ("parse N-Triples", "parse_nt", "parse_nt", "parse_nt"),
    ("parse and load Turtle", "load", "load", "load"),
    ("rule closure", "closure", "closure", "materialise"),
    ("full SHACL", "shacl_full", "shacl_full", "shacl_full"),
    ("validate a 20-triple change", "ingest_delta", "ingest_delta", "ingest_delta"),
    ("the same, with Jena told the changed subjects", "ingest_delta", "ingest_delta_subjects", "ingest_delta_subjects"),
    ("refuse a change with 3 violations", "ingest_bad", "ingest_bad", "ingest_bad"),
]
SCALING = [
    ("parse and load Turtle", "load"),
    ("rule closure", "closure"),
    ("full SHACL", "shacl_full"),
    ("validate a 20-triple change", "ingest_delta"),
    ("add it to the closure", "closure_add"),
    ("retract it from the closure", "closure_retract"),
]


@dataclasses.dataclass
class Results:
    seconds: dict[str, float]
    counts: dict[str, int]
    peak_mib: int


def read(path: pathlib.Path) -> Results:
    raw = json.loads(path.read_text())
    steps = {name: step for name, step in raw.get("steps", raw).items() if isinstance(step, dict)}
    return Results({name: step["wall_s"] for name, step in steps.items()},
                   {name: step["count"] for name, step in steps.items()}, raw["peak_rss_mib"])


def figure(x: float) -> str:
    return f"{x:,.0f}" if x >= 100 else f"{x:.3g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"


def table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] + ["---:"] * (len(header) - 1), *rows]:
        print("| " + " | ".join(row) + " |")
    print()


def main() -> None:
    queries, *folders = map(pathlib.Path, sys.argv[1:])
    ours, jena, oxigraph, virtuoso = (read(folders[0] / f"{name}.json") for name in ("ontogate", "jena", "oxigraph", "virtuoso"))
    differing: list[str] = []

    def compare(peers: list[Results], label: str, step: str, timed: str, counted: str) -> tuple[list[str], float]:
        if any(peer.counts.get(counted, ours.counts[step]) != ours.counts[step] for peer in peers):
            differing.append(label)
        times = [peer.seconds.get(timed) for peer in peers]
        ratio = min(s for s in times if s is not None) / ours.seconds[step]
        return [label, f"{ours.counts[step]:,}", *map(duration, [ours.seconds[step], *times]), figure(ratio) + "x"], ratio

    rows = [compare([jena, oxigraph], *step)[0] for step in STEPS]
    peaks = [results.peak_mib for results in (ours, jena, oxigraph)]
    rows.append(["peak memory", "", *(f"{mib:,} MiB" for mib in peaks), f"{peaks[0] / min(peaks[1:]):.2f} of it"])
    table(["step", "count", "ontogate", "Jena", "Oxigraph", "against the better peer"], rows)

    for heading, suffix in (("query", ""), ("query, inside `COUNT(*)`", "-counted")):
        compared = []
        for path in sorted(queries.glob("*.rq")):
            title = next(line[2:] for line in path.read_text().splitlines() if line.startswith("# "))
            step = path.stem + suffix
            compared.append(compare([jena, oxigraph, virtuoso], f"{path.stem} {title}", step, step, step))
        mean = statistics.geometric_mean(ratio for _, ratio in compared)
        table([heading, "rows", "ontogate", "Jena", "Oxigraph", "Virtuoso", "against the best peer"],
              [row for row, _ in compared] + [["geometric mean", "", "", "", "", "", figure(mean) + "x"]])

    sizes = sorted((read(folder / "ontogate.json") for folder in folders), key=lambda results: results.counts["load"])
    rows = [[label, *(duration(results.seconds[step]) for results in sizes)] for label, step in SCALING]
    rows.append(["peak memory", *(f"{results.peak_mib:,} MiB" for results in sizes)])
    table(["assertions", *(f"{results.counts['load']:,}" for results in sizes)], rows)

    if differing:
        sys.exit("counts differ from a peer's: " + ", ".join(differing))


if __name__ == "__main__":
    main()
