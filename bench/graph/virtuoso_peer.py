#!/usr/bin/env python3
"""Virtuoso 7 on the ontogate benchmark: virtuoso_peer.py DATA_DIR QUERY_DIR.

Starts a server on loopback, loads the DATA_DIR/closure.nt that JenaPeer wrote, and prints one JSON object.
Queries are timed inside the server, by a stored procedure that may reuse their compiled plans.
"""
import json
import pathlib
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time

GRAPH = "urn:closure"
# Its clock counts milliseconds, so it times batches. The first is a warm-up.
PROCEDURE = """
create procedure timed(in query varchar, in counted integer) {
  declare state, message, columns, answer any;
  declare batch, runs, started integer;
  declare line varchar;
  result_names(line);
  for (batch := 0; batch < 6; batch := batch + 1) {
    started := msec_time();
    for (runs := 0; runs = 0 or msec_time() - started < 200; runs := runs + 1) {
      state := '00000';
      exec(query, state, message, vector(), vector('use_cache', 1, 'max_rows', 0), columns, answer);
      if (state <> '00000') signal(state, message);
    }
    if (batch > 0) result(sprintf('batch %d %d %d', msec_time() - started, runs, case when counted then cast(answer[0][0] as integer) else length(answer) end));
  }
};
"""


def sql(port: int, script: str) -> str:
    done = subprocess.run(["isql-vt", f"127.0.0.1:{port}", "dba", "dba"], input="set macro_substitution off;\n" + script, capture_output=True, text=True)
    if done.returncode != 0 or "*** Error" in done.stdout + done.stderr:
        sys.exit(done.stdout[-2000:] + done.stderr)
    return done.stdout


def measure(port: int, data: pathlib.Path, queries: pathlib.Path) -> dict[str, dict[str, float]]:
    sql(port, f"ld_add('{data / 'closure.nt'}', '{GRAPH}');\nrdf_loader_run();\ncheckpoint;\n{PROCEDURE}")
    steps = {}
    for file in sorted(queries.glob("*.rq")):
        query = " ".join(line for line in file.read_text().splitlines() if not line.startswith("#"))
        script = f"timed('sparql define input:default-graph-uri <{GRAPH}> {query}', {int(file.stem.endswith('-counted'))});\n"
        batches = [[int(n) for n in batch] for batch in re.findall(r"batch (\d+) (\d+) (\d+)", sql(port, script))]
        steps[file.stem] = {"wall_s": statistics.median(ms / runs for ms, runs, _ in batches) / 1000, "count": batches[0][2]}
    return steps


def main() -> None:
    data, queries = (pathlib.Path(arg).resolve() for arg in sys.argv[1:])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        # The buffers are those that its own settings file advises for 2 GB, and hold the whole graph.
        pathlib.Path(folder, "virtuoso.ini").write_text(
            f"[Database]\nDatabaseFile = v.db\nErrorLogFile = v.log\nTransactionFile = v.trx\n[Parameters]\nServerPort = 127.0.0.1:{port}\n"
            f"DisableUnixSocket = 1\nDirsAllowed = {data}\nNumberOfBuffers = 170000\nMaxDirtyBuffers = 130000\nMaxQueryMem = 2G\nThreadsPerQuery = 2\n")
        log = pathlib.Path(folder, "output")
        with log.open("w") as output:
            server = subprocess.Popen(["virtuoso-t", "+foreground"], cwd=folder, stdout=output, stderr=output)
        try:
            while "Server online" not in log.read_text():
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.2)
            steps = measure(port, data, queries)
            peak = pathlib.Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            print(json.dumps({"steps": steps, "peak_rss_mib": int(peak) // 1024}))
        finally:
            server.kill()
            server.wait()


if __name__ == "__main__":
    main()
