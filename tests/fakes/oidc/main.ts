// npm's oidc-provider, with a login page that needs no typing: `node oidc.js PUBLIC_URL`. Its
// clients are "oidc" (ES256) and "vercel" (RS256), each with Outboard's callback of that name.
//
//   POST /control/next   {claims, tamper?}: who signs in next, and what goes wrong then
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";
import { exitWithParent, sendJson } from "../shared/server";

interface Next {
  claims: { sub: string };
  tamper?: "id_token" | "user_info" | "decline";
}

const SECRET = "stand-in: oidc+secret%";
const LIFE_S = 600;

// Its notices would come before the URL.
console.info = console.warn = () => {};

let next: Next = { claims: { sub: "nobody" } };
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

const pairs = [
  generateKeyPairSync("rsa", { modulusLength: 2048 }),
  generateKeyPairSync("ec", { namedCurve: "P-256" }),
];
const provider = new Provider(issuer, {
  clients: Object.entries({ oidc: "ES256", vercel: "RS256" }).map(([name, algorithm]) => ({
    client_id: name,
    client_secret: SECRET,
    redirect_uris: [`${process.argv[2]}/v1/auth/${name}/callback`],
    id_token_signed_response_alg: algorithm,
  })),
  jwks: { keys: pairs.map(({ privateKey }) => privateKey.export({ format: "jwk" })) },
  claims: { email: ["email", "email_verified"], profile: ["name", "preferred_username", "groups"] },
  cookies: { keys: [SECRET] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  ttl: Object.fromEntries(
    ["AccessToken", "Grant", "IdToken", "Interaction", "Session"].map((kind) => [kind, LIFE_S]),
  ),
  findAccount: (_: unknown, accountId: string) => ({ accountId, claims: () => next.claims }),
});

provider.use(async (context, proceed) => {
  await proceed();
  const { body } = context;
  if (next.tamper === "id_token" && body?.id_token) {
    const [header, claims = "", signature] = body.id_token.split(".");
    const changed = { ...JSON.parse(Buffer.from(claims, "base64url").toString()), name: "Other" };
    const encoded = Buffer.from(JSON.stringify(changed)).toString("base64url");
    body.id_token = [header, encoded, signature].join(".");
  }
  if (next.tamper === "user_info" && context.path === "/me" && body) {
    body.sub = "somebody-else";
  }
});

const answer = provider.callback();
server.on("request", async (request, response) => {
  if (request.url === "/control/next") {
    next = (await json(request)) as Next;
    sendJson(response, 200, next);
  } else if (request.url?.startsWith("/interaction/")) {
    const { params } = await provider.interactionDetails(request, response);
    const accountId = next.claims.sub;
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    const consented = { login: { accountId }, consent: { grantId: await grant.save() } };
    const result = next.tamper === "decline" ? { error: "access_denied" } : consented;
    await provider.interactionFinished(request, response, result);
  } else {
    answer(request, response);
  }
});
console.log(issuer);
exitWithParent();
