// Network policies. A machine has no network: its "internet" is the socket /run/egress.sock, which
// answers 200 to a request whose Host the policy allows and 403 to any other. Its header X-Sent is
// the SHA-256 of the Authorization header that would have gone on, once the rules were applied.
import { createHash } from "node:crypto";
import { createServer, type Server } from "node:http";
import { allowOnly, asObject, asString, demand, type Fields } from "../shared/json";
import { type Rule, readRules, transformed } from "./transforms";

const DOMAIN = /^(\*|(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)+)$/i;

export interface Policy {
  mode: "allow-all" | "deny-all" | "custom";
  allowedDomains?: string[];
  allowedCIDRs?: string[];
  deniedCIDRs?: string[];
}

// Apart from the policy, as that is shown in replies and the headers' values never are.
const rulesOf = new WeakMap<Policy, Map<string, Rule[]>>();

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
  const policy: Policy = {
    mode: "custom",
    allowedDomains: readDomains(fields.allow ?? []),
    allowedCIDRs: subnets.allow ? asStrings(subnets.allow, "subnets.allow") : undefined,
    deniedCIDRs: subnets.deny ? asStrings(subnets.deny, "subnets.deny") : undefined,
  };
  const byDomain = Array.isArray(fields.allow) ? [] : Object.entries(fields.allow ?? {});
  rulesOf.set(policy, new Map(byDomain.map(([domain, rules]) => [domain, readRules(rules)])));
  return policy;
}

/** The most specific one that covers the host. */
function domainFor(policy: Policy, host: string): string | undefined {
  const covers = (domain: string) =>
    domain.startsWith("*") ? host.endsWith(domain.slice(1)) : host === domain;
  return policy.allowedDomains?.filter(covers).sort((a, b) => b.length - a.length)[0];
}

export function serveEgress(path: string, current: () => Policy): Server {
  return createServer((request, response) => {
    const policy = current();
    const domain = domainFor(policy, request.headers.host ?? "");
    if (!domain && policy.mode !== "allow-all") {
      response.writeHead(403).end();
      return;
    }
    const sent = transformed(request, rulesOf.get(policy)?.get(domain ?? "") ?? []);
    const digest = createHash("sha256").update(`${sent.authorization}`).digest("hex");
    response.writeHead(200, { "x-sent": digest }).end();
  }).listen(path);
}
