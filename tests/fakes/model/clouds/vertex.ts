// Claude on Vertex AI, and the issuers of Google's tokens. The protocol is that of
// @anthropic-ai/vertex-sdk 1.2.3, google-auth-library 10.9.1 and gcp-metadata 8.1.2.
import { createVerify, generateKeyPairSync, type KeyPairKeyObjectResult } from "node:crypto";
import { demand, type Fields } from "../../shared/json";
import { type Call, Refusal, sendJson } from "../../shared/server";
import { anthropic } from "../anthropic";
import type { Dialect } from "../dialect";
import { googleError } from "../gemini";
import { bearerOf, demandGrant, formOf, type Issuers, isLive, tokenResponse } from "./issuer";

const VERSIONS: unknown[] = ["vertex-2023-10-16", "2026-10-21"];
const EMAIL = "outboard@acme.iam.gserviceaccount.com";
const METADATA = "GET /computeMetadata/v1";
const FLAVOR = { "metadata-flavor": "Google" };

let pair: KeyPairKeyObjectResult | undefined;

export function serviceAccount(): Fields {
  pair ??= generateKeyPairSync("rsa", { modulusLength: 2048 });
  const pem = pair.privateKey.export({ type: "pkcs8", format: "pem" });
  return { type: "service_account", project_id: "acme", client_email: EMAIL, private_key: pem };
}

function checkAssertion(assertion = ""): void {
  const [head, claims = "", signature = ""] = assertion.split(".");
  const verifier = createVerify("RSA-SHA256").update(`${head}.${claims}`);
  const signed = pair && verifier.verify(pair.publicKey, signature, "base64url");
  demandGrant(signed, "invalid_grant", "Invalid JWT Signature.");
  const { iss, aud, scope, iat, exp } = JSON.parse(Buffer.from(claims, "base64url").toString());
  demandGrant(
    iss === EMAIL && aud === "https://oauth2.googleapis.com/token",
    "invalid_grant",
    "Invalid JWT: wrong issuer or audience.",
  );
  demandGrant(exp > Date.now() / 1000 && exp - iat <= 3600, "invalid_grant", "Invalid JWT: times.");
  demandGrant(String(scope).endsWith("/auth/cloud-platform"), "invalid_scope", "Invalid scope.");
}

function demandFlavor({ headers }: Call): void {
  if (headers["metadata-flavor"] !== "Google") {
    throw new Refusal(403, "Missing Metadata-Flavor:Google header.");
  }
}

export const GOOGLE_ISSUERS: Issuers = {
  "POST /google/token": (call, key, response) => {
    const form = formOf(call);
    if (form.grant_type === "urn:ietf:params:oauth:grant-type:jwt-bearer") {
      checkAssertion(form.assertion);
      sendJson(response, 200, tokenResponse("service account"));
      return;
    }
    const complete = form.grant_type === "refresh_token" && form.client_id && form.client_secret;
    demandGrant(
      complete && form.refresh_token === key,
      "invalid_grant",
      "Token has been expired or revoked.",
    );
    sendJson(response, 200, tokenResponse("user"));
  },
  [`${METADATA}/instance`]: (_call, _key, response) => sendJson(response, 200, {}, FLAVOR),
  [`${METADATA}/instance/service-accounts/default/token`]: (call, _key, response) => {
    demandFlavor(call);
    sendJson(response, 200, tokenResponse("machine"), FLAVOR);
  },
  [`${METADATA}/project/project-id`]: (call, _key, response) => {
    demandFlavor(call);
    response.writeHead(200, FLAVOR).end("acme");
  },
};

export const vertex: Dialect = {
  ...anthropic,
  name: "vertex",
  authenticate(call) {
    if (!isLive(bearerOf(call))) {
      const refusal = new Refusal(401, "Request had invalid authentication credentials.");
      throw new Refusal(401, refusal.message, { body: [googleError(refusal)] });
    }
  },
  unwrap({ url, headers }, { anthropic_version: version, ...body }) {
    demand(VERSIONS.includes(version), `anthropic_version: "${version}" is not a valid version`);
    demand(!("model" in body), "model: Extra inputs are not permitted");
    const model = decodeURIComponent(/([^/]+):\w+$/.exec(url.pathname)?.[1] ?? "");
    return { body: { ...body, model }, headers };
  },
  unknownModel(id) {
    const refusal = new Refusal(404, `Publisher Model \`${id}\` was not found.`);
    return new Refusal(404, refusal.message, { body: [googleError(refusal)] });
  },
};
