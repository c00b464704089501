// An OpenID Connect server on loopback, which prints its URL. Its only page of our own asks for a name.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const [callback, confidential, secret, open, scope] = process.argv.slice(1);
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

/** @type {(account: string) => {email: string, email_verified: boolean, groups: string[]}} */
function claimsOf(account) {
  const [name, ...groups] = account.split("/");
  return { email: `${name}@mail.example`, email_verified: name !== "unverified", groups };
}

const provider = new Provider(issuer, {
  clients: [
    { client_id: confidential, client_secret: secret, redirect_uris: [callback] },
    { client_id: open, token_endpoint_auth_method: "none", redirect_uris: [callback] },
  ],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: [secret] },
  pkce: { required: () => true },
  scopes: ["openid", "offline_access", scope],
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId, ...claimsOf(accountId) }) }),
  extraTokenClaims: (_, token) => claimsOf(token.accountId),
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: { getResourceServerInfo: (_, audience) => ({ scope, audience, accessTokenFormat: "jwt" }) },
  },
});

const serveProvider = provider.callback();
server.on("request", async (request, response) => {
  const url = new URL(request.url, issuer);
  if (!url.pathname.startsWith("/interaction/")) return serveProvider(request, response);
  const accountId = url.searchParams.get("login");
  if (accountId === null) return response.setHeader("Content-Type", "text/html").end("<form><input name=login><button>Continue</button></form>");
  if (accountId === "") return provider.interactionFinished(request, response, { error: "access_denied" });
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  if (params.resource) grant.addResourceScope(params.resource, scope);
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
});
console.log(`> ${issuer}`);
