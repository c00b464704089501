// The official TypeScript MCP client, as a desktop program uses it: it registers, prints the page
// at which a person signs in, takes the code on loopback, and then prints the result of one call.
import { once } from "node:events";
import { createServer } from "node:http";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const [address, revision, batch] = process.argv.slice(1);
const listener = createServer().listen(0, "127.0.0.1");
await once(listener, "listening");
const redirectUrl = `http://127.0.0.1:${listener.address().port}/callback`;

const kept = {};
/** @type {import("@modelcontextprotocol/client").OAuthClientProvider} */
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "test", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  discoveryState: () => kept.discovery,
  saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
  redirectToAuthorization: (url) => console.log(`> ${url}`),
};

const newTransport = () => new StreamableHTTPClientTransport(new URL(address), { authProvider });
const newClient = () => new Client({ name: "test", version: "1" }, revision === "legacy" ? {} : { versionNegotiation: { mode: { pin: revision } } });

const callback = once(listener, "request");
const first = newTransport();
await newClient().connect(first).then(
  () => Promise.reject(new Error("the server asked for no sign-in")),
  (error) => error instanceof UnauthorizedError || Promise.reject(error),
);
const [request, response] = await callback;
response.setHeader("Content-Type", "text/html").end("<h1>Done</h1>");
await first.finishAuth(new URL(request.url, redirectUrl).searchParams);

const client = newClient();
await client.connect(newTransport());
const result = await client.callTool({ name: "read_sif", arguments: JSON.parse(batch) });
console.log(`> ${result.content[0].text}`);
