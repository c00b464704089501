// Times reads over MCP, ontogate beside MCP Toolbox for Databases, and prints a table. bench/mcp/run prepares and starts it.
// node compare.mjs POSTGRES_URL [ROUNDS [SECONDS [PATTERN]]]
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const require = createRequire(process.cwd() + "/");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

/**
 * @typedef {{url: string, source: Record<string, string>, placeholder: string}} Store  how ontogate and Toolbox reach a database
 * @typedef {{rows: number, where: string, find: (key: number) => object}} Job  one read, as SQL and as a find
 * @typedef {{command: string, args: string[], env: Record<string, string>}} Command
 * @typedef {object} Server
 * @property {string} name
 * @property {Command} stdio
 * @property {(port: number) => Command & {path: string, headers: Record<string, string>}} http
 * @property {(key: number) => {name: string, arguments: object}} call
 * @typedef {{server: Server, client: Client, pid: number, close: () => Promise<void>, times: number[], cpuMs: number}} Session
 */

const [postgresURL, rounds = "3", seconds = "1", pattern = ""] = process.argv.slice(2);
const WARMUP_CALLS = 300;
// ontogate writes its audit log every 250 ms. The pause keeps that work out of the next server's turn.
const PAUSE_MS = 300;
const MODERN = "2026-07-28";
const REVISIONS = ["2025-11-25", MODERN];

const postgres = new URL(postgresURL);
/** @type {Record<string, Store>} */
const STORES = {
  sqlite: { url: `sqlite:${process.cwd()}/customer.db`, source: { database: "customer.db" }, placeholder: "?" },
  postgres: {
    url: postgresURL,
    source: { host: postgres.hostname, port: postgres.port, database: postgres.pathname.slice(1), user: postgres.username, password: postgres.password },
    placeholder: "$1",
  },
};
/** @type {Record<string, Job>} */
const JOBS = {
  lookup: { rows: 1, where: "id = ?", find: (key) => ({ filters: { id: key } }) },
  page: { rows: 100, where: "id >= ? ORDER BY id LIMIT 100", find: (key) => ({ filters: { id: { gte: key } }, limit: 100 }) },
};

/** @type {(store: string, job: Job) => Server} */
function toolbox(store, job) {
  const { source, placeholder } = STORES[store];
  const read = {
    kind: `${store}-sql`, source: "db", description: "Reads customers.",
    statement: "SELECT * FROM customer WHERE " + job.where.replace("?", () => placeholder),
    parameters: [{ name: "id", type: "integer", description: "Customer id." }],
  };
  writeFileSync("toolbox.yaml", JSON.stringify({ sources: { db: { kind: store, ...source } }, tools: { read } }));
  const command = "node_modules/@toolbox-sdk/server-linux-x64/bin/toolbox";
  const args = ["--config", "toolbox.yaml", "--disable-version-check", "--disable-reload", "--log-level", "ERROR"];
  return {
    name: "Toolbox",
    stdio: { command, args: [...args, "--stdio"], env: {} },
    http: (port) => ({ command, args: [...args, "--address", "127.0.0.1", "--port", `${port}`], env: {}, path: "/mcp", headers: {} }),
    call: (key) => ({ name: "read", arguments: { id: key } }),
  };
}

/** Each role has its own workspace, and so its own audit log. @type {(store: string, job: Job, role: string) => Server} */
function ontogate(store, job, role) {
  const command = "./ontogate";
  const env = { BENCH_DB: STORES[store].url, ONTOGATE_LOG_LEVEL: "warn", ONTOGATE_LIMITS_RATE: "1000000" };
  const caller = ["bench", "--role", role, "--user", "north"];
  return {
    name: role === "plain" ? "ontogate" : `ontogate, ${role}`,
    stdio: { command, args: ["-C", role, "mcp", ...caller], env },
    http(port) {
      const { token } = JSON.parse(execFileSync(command, ["-C", role, "token", "create", ...caller], { env, encoding: "utf8" }));
      return { command, args: ["-C", role, "serve", "--addr", `127.0.0.1:${port}`], env, path: "/mcp/bench", headers: { Authorization: `Bearer ${token}` } };
    },
    call: (key) => ({ name: "read_sif", arguments: { operations: [{ op: "find", entity: "Customer", ...job.find(key) }] } }),
  };
}

/** @returns {Promise<number>} */
async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}

/** Starts a server and connects the official TypeScript client to it. @type {(server: Server, transport: string, revision: string) => Promise<Session>} */
async function connect(server, transport, revision) {
  const client = new Client({ name: "ontogate-bench", version: "1" }, { versionNegotiation: { mode: revision === MODERN ? { pin: revision } : "legacy" } });
  const session = { server, client, times: [], cpuMs: 0 };
  if (transport === "stdio") {
    const pipes = new StdioClientTransport({ ...server.stdio, stderr: "inherit" });
    await client.connect(pipes);
    return { ...session, pid: pipes.pid, close: () => client.close() };
  }
  const port = await freePort();
  const { command, args, env, path, headers } = server.http(port);
  const child = spawn(command, args, { env, stdio: ["ignore", "ignore", "inherit"] });
  const exited = once(child, "exit");
  const kill = () => child.kill();
  process.on("exit", kill);
  const url = new URL(`http://127.0.0.1:${port}${path}`);
  while (!(await fetch(url.origin).then(() => true, () => false))) {
    if (child.exitCode !== null) throw new Error(`${server.name} exited before it listened`);
    await sleep(50);
  }
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }));
  const close = async () => {
    await client.close();
    process.off("exit", kill);
    kill();
    await exited;
  };
  return { ...session, pid: child.pid, close };
}

let calls = 0;

/** Makes one call, with a key scattered over 1 to 99,900. @type {(session: Session) => Promise<{ms: number, content: object[]}>} */
async function call(session) {
  calls++;
  const request = session.server.call(((calls * 7919) % 99900) + 1);
  const start = performance.now();
  const result = await session.client.callTool(request);
  const ms = performance.now() - start;
  if (result.isError) throw new Error(`${session.server.name}: ${JSON.stringify(result)}`);
  return { ms, content: result.content };
}

/** Checks that a session speaks the revision and returns the job's rows, and warms it up. @type {(session: Session, job: Job, revision: string) => Promise<void>} */
async function warmUp(session, job, revision) {
  await session.client.listTools();
  const spoken = session.client.getNegotiatedProtocolVersion();
  const rows = JSON.stringify((await call(session)).content).split("@example.org").length - 1;
  if (spoken !== revision || rows !== job.rows) throw new Error(`${session.server.name} speaks ${spoken} and returned ${rows} rows`);
  for (let i = 0; i < WARMUP_CALLS; i++) await call(session);
  await sleep(PAUSE_MS);
}

/** @type {(pid: number) => number} */
function cpuMs(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").pop().split(" ").slice(11, 13);
  return (Number(user) + Number(system)) * 10;
}

/** Calls one server, one call at a time, for SECONDS. @type {(session: Session) => Promise<void>} */
async function takeTurn(session) {
  const before = cpuMs(session.pid);
  const end = performance.now() + 1000 * Number(seconds);
  while (performance.now() < end) session.times.push((await call(session)).ms);
  await sleep(PAUSE_MS);
  session.cpuMs += cpuMs(session.pid) - before;
}

/** @type {(session: Session) => {median: number, p99: number, cpu: number, peakMiB: number}} */
function figures({ times, cpuMs, pid }) {
  const sorted = times.toSorted((a, b) => a - b);
  const peakKiB = Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s+(\d+)/)[1]);
  return { median: sorted[sorted.length >> 1], p99: sorted[Math.ceil(sorted.length * 0.99) - 1], cpu: cpuMs / sorted.length, peakMiB: peakKiB / 1024 };
}

/** Prints one row: Toolbox's figures, and ontogate's as ratios to them. @type {(transport: string, revision: string, store: string, jobName: string) => Promise<void>} */
async function compare(transport, revision, store, jobName) {
  const job = JOBS[jobName];
  const sessions = [];
  for (const server of [toolbox(store, job), ontogate(store, job, "plain"), ontogate(store, job, "scoped")]) {
    sessions.push(await connect(server, transport, revision));
  }
  for (const session of sessions) await warmUp(session, job, revision);
  for (let round = 0; round < Number(rounds); round++) {
    for (let i = 0; i < sessions.length; i++) await takeTurn(sessions[(round + i) % sessions.length]); // each round, another goes first
  }
  const [peer, plain, scoped] = sessions.map(figures);
  for (const session of sessions) await session.close();
  const ratios = [
    plain.median / peer.median, plain.p99 / peer.p99,
    scoped.median / peer.median, scoped.p99 / peer.p99, scoped.cpu / peer.cpu, scoped.peakMiB / peer.peakMiB,
  ];
  console.log(`| ${[transport, revision, store, jobName, ...[peer.median, peer.p99, ...ratios].map((x) => x.toFixed(2))].join(" | ")} |`);
}

console.log("| transport | revision | store | job | Toolbox median ms | Toolbox p99 ms | median | p99 | scoped median | scoped p99 | scoped CPU | scoped memory |");
console.log("|---|---|---|---|--:|--:|--:|--:|--:|--:|--:|--:|");
for (const transport of ["stdio", "HTTP"]) {
  for (const revision of REVISIONS) {
    for (const store of Object.keys(STORES)) {
      for (const job of Object.keys(JOBS)) {
        if (new RegExp(pattern).test(`${transport} ${revision} ${store} ${job}`)) await compare(transport, revision, store, job);
      }
    }
  }
}
