// Signing in, by GitLab's doc/api/oauth2.md and config/initializers/doorkeeper.rb, and Doorkeeper's
// AuthorizationCodeRequest: the authorization code flow, with PKCE.
import { createHash, randomBytes } from "node:crypto";
import { demand, type Fields } from "../shared/json";
import { type Call, Refusal } from "../shared/server";
import type { State, Token } from "./state";

const codes = new Map<string, { query: URLSearchParams; username: string }>();

function refuse(status: number, error: string): Refusal {
  return new Refusal(status, "", { error, error_description: `The request is ${error}.` });
}

/** Returns where the browser is sent back to. */
export function authorize(state: State, query: URLSearchParams): string {
  const application = state.applications.find((it) => it.application_id === query.get("client_id"));
  demand(application, "Client authentication failed due to unknown client");
  demand(query.get("response_type") === "code", "The response type is not supported");
  demand(query.get("redirect_uri") === application.callback_url, "The redirect URI is not valid");
  const allowed = String(application.scopes).split(" ");
  const scopes = (query.get("scope") ?? "").split(" ");
  demand(
    scopes.every((it) => allowed.includes(it)),
    "The requested scope is invalid",
  );
  const code = randomBytes(32).toString("hex");
  codes.set(code, { query, username: state.settings.visitor });
  return `${application.callback_url}?${new URLSearchParams({ code, state: query.get("state") ?? "" })}`;
}

function redeem(form: URLSearchParams): Token | undefined {
  const code = form.get("code") ?? "";
  const { query, username = "" } = codes.get(code) ?? {};
  codes.delete(code);
  const verifier = form.get("code_verifier") ?? "";
  const challenge =
    query?.get("code_challenge_method") === "S256"
      ? createHash("sha256").update(verifier).digest("base64url")
      : verifier;
  const fits =
    query?.get("code_challenge") === challenge &&
    ["client_id", "redirect_uri"].every((it) => query.get(it) === form.get(it));
  return fits ? { username, scopes: (query.get("scope") ?? "").split(" ") } : undefined;
}

/** A renewal ends both of the old tokens. */
function renew(state: State, form: URLSearchParams): Token | undefined {
  const tokens = Object.values(state.tokens);
  const old = tokens.find((it) => !it.revoked && it.refresh_token === form.get("refresh_token"));
  if (old) {
    old.revoked = true;
  }
  return old && { username: old.username, scopes: old.scopes };
}

export function exchange(state: State, call: Call): Fields {
  const form = new URLSearchParams(call.body.toString());
  const isKnown = state.applications.some(
    (it) => it.application_id === form.get("client_id") && it.secret === form.get("client_secret"),
  );
  if (!isKnown) {
    throw refuse(401, "invalid_client");
  }
  const type = form.get("grant_type");
  if (type !== "refresh_token" && type !== "authorization_code") {
    throw refuse(400, "unsupported_grant_type");
  }
  if (!form.get(type === "refresh_token" ? type : "redirect_uri")) {
    throw refuse(400, "invalid_request");
  }
  const token = type === "refresh_token" ? renew(state, form) : redeem(form);
  if (!token) {
    throw refuse(400, "invalid_grant");
  }
  const access_token = randomBytes(32).toString("hex");
  const refresh_token = randomBytes(32).toString("hex");
  const expires_in = state.settings.token_life_s;
  state.tokens[access_token] = { ...token, refresh_token, ends_ms: Date.now() + expires_in * 1000 };
  return { access_token, token_type: "Bearer", expires_in, refresh_token };
}
