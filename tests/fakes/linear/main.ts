// A stand-in for Linear: /graphql, /oauth/token with client credentials, and agents' webhooks.
//
//   GET  /control/state     `state`, as in workspace.ts
//   POST /control/settings  sets the webhook's `url`
//   POST /control/fault     orders a Fault
//   POST /control/begin     a Beginning, as in webhooks.ts; gives the `session` and the app's `status`
//   POST /control/prompt    a Prompting
//   POST /control/upload    keeps a file's `base64`, and gives its `url`
//   POST /control/revoke    ends all tokens
import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { graphql } from "graphql";
import { type Fields, parseObject } from "../shared/json";
import { type Call, sendJson, serve } from "../shared/server";
import { SCHEMA } from "./schema";
import { begin, prompt } from "./webhooks";
import { RESOLVERS, state } from "./workspace";

const uploads = new Map<string, Buffer>();

async function control({ url, body }: Call): Promise<unknown> {
  const given = JSON.parse(`${body}` || "{}");
  const routes: Record<string, () => unknown> = {
    state: () => state,
    settings: () => Object.assign(state.settings, given),
    fault: () => ({ count: state.faults.pending.push(given) }),
    begin: () => begin(given),
    prompt: () => prompt(given),
    upload: () => {
      const path = `/${randomUUID()}/${randomUUID()}`;
      uploads.set(path, Buffer.from(given.base64, "base64"));
      return { url: `${url.origin}${path}` };
    },
    revoke: () => state.tokens.splice(0),
  };
  return routes[url.pathname.slice("/control/".length)]?.();
}

function issueToken({ body }: Call, response: ServerResponse): void {
  const form = Object.fromEntries(new URLSearchParams(`${body}`));
  const scopes = form.scope?.split(",") ?? [];
  if (form.client_id !== "stand-in-client" || form.client_secret !== "stand-in-client-secret") {
    sendJson(response, 400, { error: "invalid_client", error_description: "Invalid client" });
  } else if (form.grant_type !== "client_credentials") {
    sendJson(response, 400, { error: "unsupported_grant_type" });
  } else if (!scopes.every((it) => /^(read|write|app:assignable|app:mentionable)$/.test(it))) {
    sendJson(response, 400, { error: "invalid_scope" });
  } else {
    const access_token = `lin_oauth_${randomUUID()}`;
    state.tokens.push(access_token);
    const scope = scopes.join(" ");
    sendJson(response, 200, { access_token, token_type: "Bearer", expires_in: 2591999, scope });
  }
}

function errorsOf(message: string, type: string, code: string): Fields {
  return { errors: [{ message, extensions: { type, code } }] };
}

function hasToken({ headers }: Call): boolean {
  return state.tokens.some((token) => headers.authorization === `Bearer ${token}`);
}

/** By Linear's "File storage authentication", a file takes the API's token. */
function download(call: Call, response: ServerResponse): void {
  const isAllowed = hasToken(call);
  response.writeHead(isAllowed ? 200 : 401).end(isAllowed ? uploads.get(call.url.pathname) : "");
}

async function answer(call: Call, response: ServerResponse): Promise<void> {
  if (!hasToken(call)) {
    const refusal = errorsOf("Not authenticated", "authentication error", "AUTHENTICATION_ERROR");
    return sendJson(response, 401, refusal);
  }
  const { query, variables } = parseObject(call.body);
  const fault = state.faults.take(/{\s*(\w+)/.exec(`${query}`)?.[1] ?? "");
  if (fault?.status === 429) {
    const reset = {
      "x-ratelimit-requests-reset": `${Date.now() + (fault.retry_after ?? 0) * 1000}`,
    };
    return sendJson(
      response,
      400,
      errorsOf("Rate limit exceeded", "ratelimited", "RATELIMITED"),
      reset,
    );
  }
  if (fault?.status) {
    return void response.writeHead(fault.status).end("upstream connect error");
  }
  const variableValues = variables as Fields;
  const result = await graphql({
    schema: SCHEMA,
    source: `${query}`,
    rootValue: RESOLVERS,
    variableValues,
  });
  const message = result.errors?.[0]?.message;
  if (fault) {
    response.destroy();
  } else if (message) {
    state.refusals.push(message);
    const status = "data" in result ? 200 : 400;
    sendJson(response, status, errorsOf(message, "invalid input", "INPUT_ERROR"));
  } else {
    sendJson(response, 200, result);
  }
}

serve(async (call, response) => {
  if (call.route === "POST /graphql") {
    await answer(call, response);
  } else if (call.route === "POST /oauth/token") {
    issueToken(call, response);
  } else if (uploads.has(call.url.pathname)) {
    download(call, response);
  } else if (call.url.pathname.startsWith("/control/")) {
    sendJson(response, 200, await control(call));
  } else {
    sendJson(response, 404, {});
  }
});
