// Microsoft Entra ID's v2.0 endpoints for one multi-tenant app: `node entra.js PUBLIC_URL`.
//
//   POST /control/next   a Visitor: who signs in next, and what a refresh then says of them
//
// Its rules are from Microsoft's pages on the identity platform:
// - access-tokens, "Validate the issuer": a tenant's domain leads to the issuer with its GUID;
//   `common` and `organizations` to one with {tenantid}; and each key names the issuer it signs for.
// - id-token-claims-reference and userinfo: the claims, which never include `email_verified`.
// - optional-claims-reference: `xms_edov` comes only if the app's registration asks for it.
// - reference-error-codes: the AADSTS codes.
// That a made-up code is refused before the secret is looked at, and that a bad request to
// /authorize gets a page with status 200, are the cases that are hardest for `outboard doctor`.
import { createHash, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import type { ServerResponse } from "node:http";
import { type Call, Refusal, sendJson, serve } from "../shared/server";

interface Visitor {
  claims: { sub: string; tid: string; name?: string; email?: string };
  disabled?: boolean;
  /** The token is signed with the key that is only for personal accounts. */
  consumer_key?: boolean;
}

const CLIENT_ID = "00001111-aaaa-2222-bbbb-3333cccc4444";
const SECRET = "stand-in~entra.secret";
const CALLBACK = `${process.argv[2]}/v1/auth/oidc/callback`;
const CONSUMERS = "9188040d-6c67-4c5b-b112-36a304b66dad";
const HOME = "aaaabbbb-0000-cccc-1111-dddd2222eeee";
const TENANTS: Record<string, string> = {
  common: "{tenantid}",
  organizations: "{tenantid}",
  "contoso.example.com": HOME,
  [HOME]: HOME,
};

const keyFor = (tenant: string) => ({
  kid: randomUUID(),
  tenant,
  ...generateKeyPairSync("rsa", { modulusLength: 2048 }),
});
const sharedKey = keyFor("{tenantid}");
const consumerKey = keyFor(CONSUMERS);
const visitors = new Map<string, Visitor>();
const codes = new Map<string, { sub: string; query: URLSearchParams }>();
/** Access and refresh tokens, and whose each is. */
const tokens = new Map<string, string>();
let next = "";

function refuse(status: number, error: string, description: string): never {
  throw new Refusal(status, description, { error });
}

function idToken(origin: string, visitor: Visitor, nonce?: string | null): string {
  const { kid, privateKey } = visitor.consumer_key ? consumerKey : sharedKey;
  const iat = Math.floor(Date.now() / 1000);
  const iss = `${origin}/${visitor.claims.tid}/v2.0`;
  const usual = { iss, aud: CLIENT_ID, iat, nbf: iat, exp: iat + 3600, ver: "2.0" };
  const claims = { ...usual, ...(nonce && { nonce }), ...visitor.claims };
  const signed = [{ typ: "JWT", alg: "RS256", kid }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}

function issue(origin: string, sub: string, offline: boolean, nonce?: string | null): object {
  const visitor = visitors.get(sub);
  if (!visitor || visitor.disabled) {
    refuse(400, "invalid_grant", "AADSTS50057: The user account is disabled.");
  }
  const [access_token, refresh_token] = [randomUUID(), randomUUID()];
  tokens.set(access_token, sub).set(refresh_token, sub);
  const id_token = idToken(origin, visitor, nonce);
  return { token_type: "Bearer", access_token, id_token, ...(offline && { refresh_token }) };
}

function checkClient(call: Call, form: URLSearchParams): void {
  const basic = Buffer.from(call.headers.authorization?.slice("Basic ".length) ?? "", "base64");
  const [id, secret] = basic.length
    ? basic.toString().split(":").map(decodeURIComponent)
    : [form.get("client_id"), form.get("client_secret")];
  if (id !== CLIENT_ID) {
    refuse(400, "unauthorized_client", "AADSTS700016: The application was not found.");
  }
  if (secret !== SECRET) {
    refuse(401, "invalid_client", "AADSTS7000215: Invalid client secret provided.");
  }
}

function exchange(call: Call): object {
  const form = new URLSearchParams(call.body.toString());
  if (form.get("grant_type") === "client_credentials") {
    checkClient(call, form);
    return { token_type: "Bearer", access_token: randomUUID() };
  }
  const refreshed = tokens.get(form.get("refresh_token") ?? "");
  if (refreshed) {
    checkClient(call, form);
    return issue(call.url.origin, refreshed, true);
  }
  const code = codes.get(form.get("code") ?? "");
  codes.delete(form.get("code") ?? "");
  const verifier = form.get("code_verifier") ?? "";
  const challenge = createHash("sha256").update(verifier).digest("base64url");
  if (!code || code.query.get("code_challenge") !== challenge) {
    refuse(400, "invalid_grant", "AADSTS9002313: Request is malformed or invalid.");
  }
  checkClient(call, form);
  const offline = `${code.query.get("scope")}`.includes("offline_access");
  return issue(call.url.origin, code.sub, offline, code.query.get("nonce"));
}

function authorize(query: URLSearchParams, response: ServerResponse): void {
  if (query.get("client_id") !== CLIENT_ID || query.get("redirect_uri") !== CALLBACK) {
    response.writeHead(200, { "content-type": "text/html" }).end("AADSTS50011");
    return;
  }
  const code = randomUUID();
  codes.set(code, { sub: next, query });
  const result = new URLSearchParams({ state: query.get("state") ?? "" });
  if (query.get("prompt") === "none") {
    result.set("error", "login_required");
  } else {
    result.set("code", code);
  }
  response.writeHead(302, { location: `${CALLBACK}?${result}` }).end();
}

function answer(call: Call): object {
  const { origin, pathname } = call.url;
  if (call.route === "POST /control/next") {
    const visitor: Visitor = JSON.parse(call.body.toString());
    next = visitor.claims.sub;
    visitors.set(next, visitor);
    return visitor;
  }
  if (call.route === "GET /oidc/userinfo") {
    const holder = tokens.get(call.headers.authorization?.slice("Bearer ".length) ?? "");
    const claims = visitors.get(holder ?? "")?.claims ?? refuse(401, "invalid_token", "");
    return { sub: claims.sub, name: claims.name, email: claims.email };
  }
  const [, name = "", ...rest] = pathname.split("/");
  const tenant = TENANTS[name] ?? refuse(400, "invalid_tenant", "AADSTS90002: Tenant not found.");
  switch (`${call.method} ${rest.join("/")}`) {
    case "GET v2.0/.well-known/openid-configuration":
      return {
        issuer: `${origin}/${tenant}/v2.0`,
        authorization_endpoint: `${origin}/${name}/oauth2/v2.0/authorize`,
        token_endpoint: `${origin}/${name}/oauth2/v2.0/token`,
        jwks_uri: `${origin}/${name}/discovery/v2.0/keys`,
        userinfo_endpoint: `${origin}/oidc/userinfo`,
        token_endpoint_auth_methods_supported: ["client_secret_post", "client_secret_basic"],
      };
    case "GET discovery/v2.0/keys":
      return {
        keys: [sharedKey, consumerKey].map((key) => ({
          ...key.publicKey.export({ format: "jwk" }),
          use: "sig",
          kid: key.kid,
          issuer: `${origin}/${key.tenant}/v2.0`,
        })),
      };
    case "POST oauth2/v2.0/token":
      return exchange(call);
    default:
      return refuse(404, "not_found", "");
  }
}

serve(async (call, response) => {
  try {
    if (call.url.pathname.endsWith("/oauth2/v2.0/authorize")) {
      return authorize(call.url.searchParams, response);
    }
    sendJson(response, 200, answer(call));
  } catch (error) {
    if (!(error instanceof Refusal)) {
      throw error;
    }
    sendJson(response, error.status, { ...error.details, error_description: error.message });
  }
});
