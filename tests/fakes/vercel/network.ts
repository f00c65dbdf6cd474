// Network policies. A machine has no network: its "internet" is the socket /run/egress.sock, which
// answers 200 to a request whose Host the policy allows and 403 to any other.
import { createServer, type Server } from "node:http";
import { allowOnly, asObject, asString, demand, type Fields } from "../shared/json";

const DOMAIN = /^(\*|(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)+)$/i;

export interface Policy {
  mode: "allow-all" | "deny-all" | "custom";
  allowedDomains?: string[];
  allowedCIDRs?: string[];
  deniedCIDRs?: string[];
}

export function asStrings(value: unknown, path: string): string[] {
  demand(Array.isArray(value), `${path}: must be an array`);
  return value.map((item, index) => asString(item, `${path}.${index}`));
}

function readDomains(allow: unknown): string[] {
  const domains = Array.isArray(allow)
    ? asStrings(allow, "networkPolicy.allow")
    : Object.keys(asObject(allow, "networkPolicy.allow"));
  for (const domain of domains) {
    demand(DOMAIN.test(domain), `networkPolicy.allow: ${domain} is not a domain`);
  }
  return domains;
}

/** From the shape of a request to that of a reply. */
export function readPolicy(fields: Fields): Policy {
  if ("mode" in fields) {
    allowOnly(fields, ["mode"], "networkPolicy");
    demand(
      fields.mode === "allow-all" || fields.mode === "deny-all",
      "networkPolicy.mode: unknown",
    );
    return { mode: fields.mode };
  }
  allowOnly(fields, ["allow", "subnets"], "networkPolicy");
  const subnets = asObject(fields.subnets ?? {}, "networkPolicy.subnets");
  allowOnly(subnets, ["allow", "deny"], "networkPolicy.subnets");
  return {
    mode: "custom",
    allowedDomains: readDomains(fields.allow ?? []),
    allowedCIDRs: subnets.allow ? asStrings(subnets.allow, "subnets.allow") : undefined,
    deniedCIDRs: subnets.deny ? asStrings(subnets.deny, "subnets.deny") : undefined,
  };
}

function allows(policy: Policy, host: string): boolean {
  const covers = (domain: string) =>
    domain.startsWith("*") ? host.endsWith(domain.slice(1)) : host === domain;
  return policy.mode === "allow-all" || (policy.allowedDomains ?? []).some(covers);
}

export function serveEgress(path: string, policy: () => Policy): Server {
  return createServer((request, response) => {
    response.writeHead(allows(policy(), request.headers.host ?? "") ? 200 : 403).end();
  }).listen(path);
}
