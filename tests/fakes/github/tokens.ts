// Installation tokens: minting them, and what each may do.
import { randomBytes } from "node:crypto";
import { asObject, type Fields } from "../shared/json";
import { type Call, Refusal } from "../shared/server";
import { APP_ID } from "./app";
import type { Grant, Permissions, State } from "./state";

// A new token may be refused for a few seconds, with any of these, by the API and by git. See the
// retries in hook.js of @octokit/auth-app 8.3.1, and octokit/handbook #8.
const LAG_REFUSALS = [
  [404, "Not Found"],
  [403, "Resource not accessible by integration"],
  [401, "Bad credentials"],
] as const;
const acceptedFrom = new WeakMap<Grant, number>();
let lagRefusals = 0;

export function allows(permissions: Permissions, name: string, level: string): boolean {
  return name === "metadata" || permissions[name] === "write" || permissions[name] === level;
}

export function mint(state: State, scope: Fields): Grant {
  const { granted, token_life_s: life } = state.settings;
  const permissions = asObject(scope.permissions ?? granted, "permissions") as Permissions;
  if (!Object.entries(permissions).every(([name, level]) => allows(granted, name, level))) {
    throw new Refusal(422, "The permissions requested are not granted to this installation.");
  }
  const repositories =
    (scope.repository_ids as number[] | undefined)?.map(
      (id) => state.renames[id - 1]?.to.split("/")[1] ?? "/",
    ) ?? (scope.repositories as string[] | undefined);
  const isGone = (name: string) => state.renames.some(({ from }) => from.endsWith(`/${name}`));
  if (repositories?.some((name) => name.includes("/") || isGone(name))) {
    throw new Refusal(422, "There is at least one repository that does not exist.");
  }
  const parts = [27, 291, 64].map((size) => randomBytes(size).toString("base64url"));
  const grant = {
    token: `ghs_${APP_ID}_${parts.join(".")}`,
    repositories,
    permissions,
    expires_at: new Date(Date.now() + life * 1000).toISOString(),
  };
  state.minted.push(grant);
  acceptedFrom.set(grant, Date.now() + state.settings.token_lag_ms);
  return grant;
}

/** Git sends the token as a password. */
export function password({ headers }: Call): string | undefined {
  const encoded = /^basic (.+)$/i.exec(headers.authorization ?? "")?.[1] ?? "";
  return /^x-access-token:(.+)$/.exec(Buffer.from(encoded, "base64").toString())?.[1];
}

export function authenticate(state: State, token: string | undefined): Grant {
  if (token && token === state.plainToken) {
    return { token, permissions: state.settings.granted };
  }
  const grant = state.minted.find((each) => each.token === token);
  if (!grant || Date.parse(grant.expires_at ?? "") <= Date.now()) {
    throw new Refusal(401, "Bad credentials");
  }
  if (Date.now() < (acceptedFrom.get(grant) ?? 0)) {
    const [status, message] = LAG_REFUSALS[lagRefusals++ % LAG_REFUSALS.length] ?? LAG_REFUSALS[0];
    throw new Refusal(status, message);
  }
  return grant;
}

/** A repository out of the token's reach looks like one that does not exist. */
export function authorize(grant: Grant, repo: string, permission: string, level: string): void {
  if (grant.repositories && !grant.repositories.some((name) => repo.endsWith(`/${name}`))) {
    throw new Refusal(404, "Not Found");
  }
  if (!allows(grant.permissions, permission, level)) {
    throw new Refusal(403, "Resource not accessible by integration");
  }
}
