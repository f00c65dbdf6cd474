// The temporary credentials that the clouds hand out. Every lasting secret is the stand-in's key.
import { randomBytes } from "node:crypto";
import type { ServerResponse } from "node:http";
import { type Call, Refusal } from "../../shared/server";

export interface Issuing {
  life_s: number;
  /** While set, every issuer answers 503. */
  down: boolean;
}

export type Issuers = Record<string, (call: Call, key: string, response: ServerResponse) => void>;

export const issuing: Issuing = { life_s: 3600, down: false };
/** When each token expires. */
export const issued = new Map<string, number>();
export const logins: string[] = [];

/** A token is as long as AWS's are, so that an error which quotes it is cut short. */
export function issue(issuer: string): string {
  if (issuing.down) {
    throw new Refusal(503, "down", { body: { error: "temporarily_unavailable" } });
  }
  const token = `issued-token-${randomBytes(600).toString("base64")}`;
  issued.set(token, Date.now() + issuing.life_s * 1000);
  logins.push(issuer);
  return token;
}

export function isLive(token: unknown): boolean {
  return (issued.get(String(token)) ?? 0) > Date.now();
}

export function bearerOf({ headers }: Call): string | undefined {
  return /^Bearer (.+)$/.exec(headers.authorization ?? "")?.[1];
}

export function formOf({ headers, body }: Call): Record<string, string> {
  const form = headers["content-type"]?.startsWith("application/x-www-form-urlencoded");
  return Object.fromEntries(new URLSearchParams(form ? body.toString() : ""));
}

/** RFC 6749, section 5.1. */
export function tokenResponse(issuer: string): object {
  return { access_token: issue(issuer), expires_in: issuing.life_s, token_type: "Bearer" };
}

/** RFC 6749, section 5.2. */
export function demandGrant(condition: unknown, error: string, description: string): void {
  if (!condition) {
    throw new Refusal(400, description, { body: { error, error_description: description } });
  }
}
