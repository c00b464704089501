#!/usr/bin/env python3
"""Time ./ontogate on two generated graphs and print Markdown: measure.py LARGE_DIR SMALL_DIR.

LARGE_DIR holds the peers' results too. Exits 1 if a count of rows differs from theirs.
"""
import dataclasses
import datetime
import http.client
import json
import pathlib
import re
import shutil
import statistics
import subprocess
import sys
import threading
import time
import urllib.parse
from collections.abc import Callable

BENCH = pathlib.Path(__file__).resolve().parent.parent
QUERIES = {path.stem: path.read_text() for path in sorted((BENCH / "graph/queries").glob("*.rq"))}
ADDED = 'SELECT ?s { ?s a ?class FILTER CONTAINS(STR(?s), "New") }'
DESCRIPTOR = "name: Bench\nmemory: {ontologies: ontology.ttl, shapes: ontology.shapes, rules: ontology.rules}\n"


def cli(workspace: pathlib.Path, *args: str) -> str:
    return subprocess.run(["./ontogate", "-C", workspace, *args], check=True, stdout=subprocess.PIPE, text=True).stdout


def fresh(name: str, files: dict[str, str], facts: pathlib.Path) -> pathlib.Path:
    """Return a new workspace whose domain, bench, has had the facts proposed and approved."""
    workspace = pathlib.Path(name)
    shutil.rmtree(workspace, ignore_errors=True)
    (workspace / "domains/bench").mkdir(parents=True)
    for file, text in files.items():
        (workspace / "domains/bench" / file).write_text(text)
    cli(workspace, "review", "approve", "bench", json.loads(cli(workspace, "memory", "ingest", "bench", str(facts)))["proposal"])
    return workspace


class Client:
    """One kept-alive connection, with a reviewer's token."""

    def __init__(self, address: str, token: str) -> None:
        self.connection, self.token = http.client.HTTPConnection(address), token

    def send(self, path: str, body: bytes | None = None, content_type: str = "application/json", accept: str = "*/*") -> bytes:
        self.connection.request("GET" if body is None else "POST", "/api/domains/bench" + path, body,
                                {"Authorization": "Bearer " + self.token, "Content-Type": content_type, "Accept": accept})
        response = self.connection.getresponse()
        answer = response.read()
        if response.status >= 300:
            sys.exit(f"{path}: {response.status} {answer[:500]!r}")
        return answer

    def rows(self, query: str, options: str = "") -> int:
        return self.send("/sparql" + options, query.encode(), "application/sparql-query", "text/tab-separated-values").count(b"\n") - 1

    def land(self, turtle: bytes) -> int:
        """Propose and approve, and return how many statements that added."""
        proposal = json.loads(self.send("/memory/ingest", turtle, "text/turtle"))["proposal"]
        return json.loads(self.send(f"/proposals/{proposal}/approve", b"{}"))["facts"]["added"]


class Server:
    def __init__(self, workspace: pathlib.Path, token: str) -> None:
        start = time.perf_counter()
        self.process = subprocess.Popen(["./ontogate", "-C", workspace, "serve", "--addr", "127.0.0.1:0"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        assert self.process.stderr
        address = next(found for line in self.process.stderr if (found := re.search(r"url=http://([\d.:]+)", line)))[1]
        self.connect: Callable[[], Client] = lambda: Client(address, token)
        self.client = self.connect()
        if self.client.rows(QUERIES["q01"]) == 0:
            sys.exit("the first answer is empty")
        self.first_answer = time.perf_counter() - start

    def peak_mib(self) -> int:
        return int(pathlib.Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median(work: Callable[[], object]) -> float:
    """Warm, and then over a second or three runs, as the peers are timed."""
    work()
    times: list[float] = []
    while len(times) < 3 or (sum(times) < 1 and len(times) < 1000):
        times.append(timed(work))
    return statistics.median(times)


def serve(data: pathlib.Path) -> tuple[Server, float]:
    """Return a server on the data, and the median time from a start to its first answer."""
    files = {name: (data / name).read_text() for name in ("ontology.ttl", "ontology.shapes", "ontology.rules")}
    workspace = fresh("graph-" + data.name, {"domain.yaml": DESCRIPTOR, **files}, data / "data.ttl")
    token = json.loads(cli(workspace, "token", "create", "bench", "--role", "default", "--user", "bench", "--reviewer"))["token"]
    starts = []
    for _ in range(2):
        earlier = Server(workspace, token)
        starts.append(earlier.first_answer)
        earlier.stop()
    server = Server(workspace, token)
    return server, statistics.median([*starts, server.first_answer])


def changes(servers: list[Server], delta: str) -> list[float]:
    """Return each server's median time for a change, taking turns so that both meet the same machine."""
    times: list[list[float]] = [[] for _ in servers]
    for i in range(200):
        turtle = re.sub(r'(rdfs:label "[^"]+)', rf"\1 {i}", delta.replace("New", f"New{i}")).encode()
        for server, own in zip(servers, times):
            start = time.perf_counter()
            if server.client.land(turtle) != 20:
                sys.exit("a change did not add its 20 statements")
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def as_of(server: Server, moment: str, search: str) -> list[list[str]]:
    """Return the times of some reads now and as of a moment before the changes."""
    client, past = server.client, "asOf=" + urllib.parse.quote(moment)
    first = timed(lambda: client.rows(QUERIES["q01"], "?" + past))
    if client.rows(QUERIES["q04"], "?" + past) == 0 or client.rows(ADDED, "?" + past) >= client.rows(ADDED):
        sys.exit("the past is not as it was")
    reads: dict[str, Callable[[str], object]] = {
        "search, two words": lambda at: client.send(f"/memory/search?q={urllib.parse.quote(search)}&{at}"),
        **{f"{name} {QUERIES[name].splitlines()[0][2:]}": lambda at, name=name: client.rows(QUERIES[name], "?" + at) for name in ("q01", "q04", "q06", "q08")},
    }
    rows = [["the first read as of then", "", duration(first), ""]]
    for name, read in reads.items():
        now, then = median(lambda: read("")), median(lambda: read(past))
        rows.append([name, duration(now), duration(then), f"{then / now:.2f} of it"])
    return rows


@dataclasses.dataclass
class Import:
    statements: int
    seconds: float
    waits: list[float]


def during_import(server: Server, data: pathlib.Path) -> Import:
    """Import as much again under other IRIs, while another client asks a query every 10 ms."""
    turtle = (data / "data.ttl").read_bytes().replace(b"<http://example.org/data/>", b"<http://example.org/more/>")
    done, waits, reader = threading.Event(), [], server.connect()

    def ask() -> None:
        while not done.wait(0.01):
            waits.append(timed(lambda: reader.rows(QUERIES["q01"])))

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    start = time.perf_counter()
    statements = server.client.land(turtle)
    seconds = time.perf_counter() - start
    if not asking.is_alive():
        sys.exit("a query failed during the import")
    done.set()
    asking.join()
    return Import(statements, seconds, sorted(waits))


def over_mcp() -> tuple[float, float]:
    """Return ontogate's and the reference server's median time to find one of 10,000 entities."""
    entities = [(f"entity-{i:05}", [f"owned by team {i % 125}", f"handles the requests of project {i % 500}"]) for i in range(10_000)]
    lines, facts = pathlib.Path("memory.jsonl").resolve(), pathlib.Path("entities.ttl")
    lines.write_text("\n".join(json.dumps({"type": "entity", "name": n, "entityType": "service", "observations": o}) for n, o in entities))
    facts.write_text("".join(f'o:{n} a o:Service ; rdfs:label "{n}" ; rdfs:comment "{o[0]}", "{o[1]}" .\n' for n, o in entities))
    workspace = fresh("entities", {"domain.yaml": "name: Bench\nmemory: {ontologies: ontology.ttl}\n",
                                   "ontology.ttl": "@prefix o: <http://example.org/> . o:Service a owl:Class ."}, facts)

    def latency(*args: str) -> float:
        out = json.loads(subprocess.run(["node", BENCH / "memory/latency.mjs", "--calls", "500", *args], check=True, stdout=subprocess.PIPE).stdout)
        if "entity-04242" not in out["sample"]:
            sys.exit("a search did not find the entity: " + out["sample"])
        return out["median_ms"] / 1000

    rounds = [(latency("memory_search", '{"text":"entity-04242"}', "--", "./ontogate", "-C", str(workspace), "mcp", "bench"),
               latency("--env", f"MEMORY_FILE_PATH={lines}", "search_nodes", '{"query":"entity-04242"}', "--",
                       "node", "node_modules/@modelcontextprotocol/server-memory/dist/index.js")) for _ in range(3)]
    return statistics.median(r[0] for r in rounds), statistics.median(r[1] for r in rounds)


def figure(x: float) -> str:
    return f"{x:,.0f}" if x >= 100 else f"{x:.3g}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"


def table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] + ["---:"] * (len(header) - 1), *rows]:
        print("| " + " | ".join(row) + " |")
    print()


def main() -> None:
    large, small = map(pathlib.Path, sys.argv[1:])
    jena, oxigraph = (json.loads((large / f"{name}.json").read_text()) for name in ("jena", "oxigraph"))
    servers: list[Server] = []
    try:
        servers.append(serve(small)[0])
        server, start = serve(large)
        servers.append(server)
        queries, ratios = [], []
        for name, query in list(QUERIES.items())[1:]:
            rows = server.client.rows(query)
            if rows != jena[name]["count"] or rows != oxigraph[name]["count"]:
                sys.exit(f"{name} has {rows} rows, and not as many as the peers")
            ours, peers = median(lambda: server.client.rows(query)), [peer[name]["wall_s"] for peer in (jena, oxigraph)]
            ratios.append(min(peers) / ours)
            queries.append([f"{name} {query.splitlines()[0][2:]}", f"{rows:,}", *map(duration, [ours, *peers]), figure(ratios[-1]) + "x"])
        searches = [statistics.median(timed(lambda: server.client.send("/memory/search?q=" + urllib.parse.quote(text))) for _ in range(9))
                    for text in (large / "searches.txt").read_text().splitlines()]
        before = datetime.datetime.now(datetime.UTC).isoformat()
        small_change, change = changes(servers, (large / "delta.ttl").read_text())
        peak = server.peak_mib()
        past = as_of(server, before, (large / "searches.txt").read_text().splitlines()[6])
        imported = during_import(server, large)
        import_peak = server.peak_mib()
    finally:
        for started in servers:
            started.stop()
    search, search_nodes = over_mcp()

    def versus(label: str, ours: float, peer: str, theirs: float) -> list[str]:
        return [label, duration(ours), peer, duration(theirs), figure(theirs / ours) + "x faster"]

    table(["step", "ontogate", "beside", "", "ratio"], [
        versus("start to first answer", start, "Jena: load and closure", jena["load"]["wall_s"] + jena["closure"]["wall_s"]),
        versus("propose and approve 20 triples", change, "Jena: validate the union", jena["ingest_delta"]["wall_s"]),
        ["the same", duration(change), "ontogate at 100,000", duration(small_change), f"{change / small_change:.2f} of it"],
        ["peak memory", f"{peak} MiB", "Oxigraph", f"{oxigraph['peak_rss_mib']} MiB", f"{peak / oxigraph['peak_rss_mib']:.2f} of it"],
        versus("`memory_search`, 10,000 entities", search, "server-memory: `search_nodes`", search_nodes),
    ])
    table(["query", "rows", "ontogate, over HTTP", "Jena", "Oxigraph", "against the faster peer"],
          [*queries, ["geometric mean", "", "", "", "", figure(statistics.geometric_mean(ratios)) + "x"]])
    kinds = {"one word, from the commonest to a rare one": searches[:6], "two words of a label": searches[6:14], "the same with a typo": searches[14:]}
    table(["search", "median", "slowest"], [[kind, duration(statistics.median(times)), duration(max(times))] for kind, times in kinds.items()])
    table(["read", "now", "as of 200 changes ago", "ratio"], past)
    waits = imported.waits
    table(["statements imported", "propose and approve", "queries answered meanwhile", "median", "99th percentile", "slowest", "peak memory"],
          [[f"{imported.statements:,}", duration(imported.seconds), f"{len(waits):,}",
            *map(duration, [statistics.median(waits), waits[len(waits) * 99 // 100], waits[-1]]), f"{import_peak} MiB"]])


if __name__ == "__main__":
    main()
