// Signing in with the App, and what a person's token can then see.
import { createHash, randomBytes } from "node:crypto";
import { parseObject } from "../shared/json";
import { type Call, Refusal } from "../shared/server";
import { CLIENT_ID, CLIENT_SECRET } from "./app";
import type { Person, State } from "./state";

interface Code {
  login: string;
  redirect: string;
  challenge: string | null;
}

const codes = new Map<string, Code>();
const refreshTokens = new Map<string, string>();
const accessTokens = new Map<string, { login: string; expires_ms: number }>();

function take<Value>(map: Map<string, Value>, key: unknown): Value | undefined {
  const value = map.get(String(key));
  map.delete(String(key));
  return value;
}

/** Approves as `settings.visitor`, and returns where the browser goes. */
export function approve(state: State, query: URLSearchParams): string {
  const redirect = query.get("redirect_uri") ?? "";
  const challenge = query.get("code_challenge");
  if (query.get("client_id") !== CLIENT_ID || redirect !== state.settings.callback_url) {
    throw new Refusal(400, "The redirect_uri is not associated with this application.");
  }
  if (challenge && query.get("code_challenge_method") !== "S256") {
    throw new Refusal(400, "code_challenge_method must be S256");
  }
  const code = randomBytes(10).toString("hex");
  codes.set(code, { login: state.settings.visitor, redirect, challenge });
  return `${redirect}?${new URLSearchParams({ code, state: query.get("state") ?? "" })}`;
}

function issue(state: State, login: string): object {
  const expires_in = state.settings.user_token_life_s;
  const [access_token, refresh_token] = ["ghu", "ghr"].map(
    (prefix) => `${prefix}_${randomBytes(18).toString("hex")}`,
  ) as [string, string];
  accessTokens.set(access_token, { login, expires_ms: Date.now() + expires_in * 1000 });
  refreshTokens.set(refresh_token, login);
  const rest = { refresh_token_expires_in: 15_897_600, scope: "", token_type: "bearer" };
  return { access_token, expires_in, refresh_token, ...rest };
}

/** GitHub answers 200 even when it refuses. */
export function exchange(state: State, call: Call): object {
  const form = call.headers["content-type"]?.startsWith("application/json")
    ? parseObject(call.body)
    : Object.fromEntries(new URLSearchParams(call.body.toString()));
  if (form.client_id !== CLIENT_ID || form.client_secret !== CLIENT_SECRET) {
    return { error: "incorrect_client_credentials" };
  }
  if (form.grant_type === "refresh_token") {
    const login = take(refreshTokens, form.refresh_token);
    return login ? issue(state, login) : { error: "bad_refresh_token" };
  }
  if (form.redirect_uri && form.redirect_uri !== state.settings.callback_url) {
    return { error: "redirect_uri_mismatch" };
  }
  const code = take(codes, form.code);
  const proof = createHash("sha256").update(String(form.code_verifier)).digest("base64url");
  return code && (code.challenge ?? proof) === proof
    ? issue(state, code.login)
    : { error: "bad_verification_code" };
}

/** Answers a request to the REST API that bears a person's token. */
export function answerPerson(state: State, token: string, path: string): unknown {
  const { login = "", expires_ms = 0 } = accessTokens.get(token) ?? {};
  const person: Person | undefined = state.settings.people[login];
  if (!person || expires_ms <= Date.now()) {
    throw new Refusal(401, "Bad credentials");
  }
  const membership = person.orgs?.[path.replace("/user/memberships/orgs/", "")];
  const access = person.repos?.[path.replace("/repos/", "").toLowerCase()];
  if (path === "/user") {
    return { id: person.id, login, name: null };
  }
  if (path === "/user/emails") {
    return person.emails ?? [];
  }
  if (path === "/user/repos") {
    return Object.keys(person.repos ?? {}).map((full_name) => ({ full_name }));
  }
  if (membership) {
    return { state: membership, role: "member" };
  }
  if (access) {
    return { permissions: { admin: false, pull: true, push: access === "push" } };
  }
  throw new Refusal(404, "Not Found");
}
