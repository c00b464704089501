#!/usr/bin/env python3
"""Time ontogate and MCP Toolbox by turns, and print a table: compare.py POSTGRES_URL [ROUNDS [CALLS]]."""
import json
import pathlib
import statistics
import subprocess
import sys
import urllib.parse

KIT = pathlib.Path(__file__).parent
URL = sys.argv[1]
ROUNDS, CALLS = (sys.argv[2:] + ["5", "2000"][len(sys.argv) - 2:])[:2]
PG = urllib.parse.urlparse(URL)
STORES = {
    "sqlite": (f"sqlite:{pathlib.Path.cwd()}/customer.db", {"database": "customer.db"}, "?"),
    "postgres": (URL, {"host": PG.hostname, "port": str(PG.port), "database": PG.path[1:], "user": PG.username, "password": PG.password}, "$1"),
}
# Each job: Toolbox's condition, and the rest of ontogate's find.
JOBS = {
    "lookup": ("id = {}", '"filters": {"id": {{key}}}'),
    "page": ("id >= {} ORDER BY id LIMIT 100", '"filters": {"id": {"gte": {{key}}}}, "limit": 100'),
}


def measure(*args: str) -> dict[str, float]:
    done = subprocess.run(["node", KIT / "latency.mjs", "--calls", CALLS, *args], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def toolbox(store: str, job: str) -> dict[str, float]:
    _, source, marker = STORES[store]
    tool = {"kind": store + "-sql", "source": "db", "description": job, "statement": "SELECT * FROM customer WHERE " + JOBS[job][0].format(marker),
            "parameters": [{"name": "id", "type": "integer", "description": "Customer id."}]}
    pathlib.Path("toolbox.yaml").write_text(json.dumps({"sources": {"db": {"kind": store, **source}}, "tools": {job: tool}}))
    return measure(job, '{"id": {{key}}}', "--", "node_modules/@toolbox-sdk/server-linux-x64/bin/toolbox", "--stdio", "--config", "toolbox.yaml",
                   "--disable-version-check", "--disable-reload", "--log-level", "ERROR")


def ontogate(store: str, job: str, role: str) -> dict[str, float]:
    batch = '{"operations": [{"op": "find", "entity": "Customer", ' + JOBS[job][1] + "}]}"
    return measure("--env", "BENCH_DB=" + STORES[store][0], "read_sif", batch, "--", "./ontogate", "-C", "workspace", "mcp", "bench", "--role", role, "--user", "north")


print("| store | job | server | median ms | ratio | p99 ms | CPU ms a call | peak MiB | ratio |\n|---|---|---|---|---|---|---|---|---|")
for store in STORES:
    for job in JOBS:
        rounds = [(toolbox(store, job), ontogate(store, job, "plain"), ontogate(store, job, "scoped")) for _ in range(int(ROUNDS))]
        for i, server in enumerate(["Toolbox", "ontogate", "ontogate, scoped"]):
            def middle(figure: str) -> str:
                return f"{statistics.median(r[i][figure] for r in rounds):.3g}"

            def ratio(figure: str) -> str:
                return f"{statistics.median(r[i][figure] / r[0][figure] for r in rounds):.2f}" if i else ""

            print("|", " | ".join([store, job, server, middle("median_ms"), ratio("median_ms"), middle("p99_ms"),
                                   middle("server_cpu_ms_per_call"), middle("peak_rss_mib"), ratio("peak_rss_mib")]), "|", flush=True)
