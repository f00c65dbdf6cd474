// `node contract.cjs DESCRIPTION TRANSCRIPT` checks what Outboard sent the stand-in GitHub, and what
// that answered, against GitHub's OpenAPI description. A request must have all that is required. A
// reply may leave fields out, but each one that it has must be GitHub's, and of the right type.
import { readFileSync } from "node:fs";

interface Schema {
  $ref?: string;
  type?: string;
  nullable?: boolean;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}

interface Body {
  content?: Record<string, { schema: Schema }>;
}

interface Operation {
  parameters?: { name: string; in: string }[];
  requestBody?: Body;
  responses: Record<string, Body>;
}

interface Exchange {
  method: string;
  url: string;
  request?: unknown;
  status: number;
  reply?: unknown;
}

const [description, transcript] = process.argv.slice(2, 4).map((it) => readFileSync(it, "utf8"));
const api: { paths: Record<string, Record<string, Operation>> } = JSON.parse(description ?? "");

function resolve<Value extends object>(value: Value): Value {
  const names = (value as Schema).$ref?.split("/").slice(1);
  const step = (holder: unknown, name: string) => (holder as Record<string, unknown>)[name];
  return names ? resolve(names.reduce(step, api) as Value) : value;
}

function typeOf(value: unknown): string {
  return Array.isArray(value) ? "array" : Number.isInteger(value) ? "integer" : typeof value;
}

function faultsOfMembers(value: object, schema: Schema, path: string, whole: boolean): string[] {
  const absent = whole ? (schema.required ?? []).filter((name) => !(name in value)) : [];
  const wrong = Object.entries(value).flatMap(([name, member]) => {
    const known = schema.items ?? schema.properties?.[name] ?? schema.additionalProperties;
    if (!known) {
      return [`${path}.${name} is unknown`];
    }
    return known === true ? [] : faultsOf(member, known, `${path}.${name}`, whole);
  });
  return [...absent.map((name) => `${path}.${name} is missing`), ...wrong];
}

function faultsOf(value: unknown, given: Schema, path: string, whole: boolean): string[] {
  const schema = resolve(given);
  if (value === null) {
    return schema.nullable ? [] : [`${path} is null`];
  }
  if (schema.allOf) {
    const properties = Object.assign({}, ...schema.allOf.map((it) => resolve(it).properties));
    return faultsOf(value, { type: "object", properties }, path, whole);
  }
  const choices = (schema.oneOf ?? schema.anyOf)?.map((it) => faultsOf(value, it, path, whole));
  if (choices) {
    return choices.some((faults) => faults.length === 0) ? [] : choices.flat();
  }
  if (schema.type !== typeOf(value) || schema.enum?.includes(value) === false) {
    return [`${path} cannot be ${JSON.stringify(value)}`];
  }
  return typeof value === "object" ? faultsOfMembers(value, schema, path, whole) : [];
}

const templates = Object.keys(api.paths)
  .sort((a, b) => a.split("{").length - b.split("{").length)
  .map((template) => {
    const pattern = template.replace("/{path}", "(/.*)?").replace(/\{.*?\}/g, "[^/]+");
    return { template, pattern: new RegExp(`^/api/v3${pattern}$`) };
  });
const tried = new Set<string>();

function faultsOfExchange({ method, url, request, status, reply }: Exchange): string[] {
  const { pathname, searchParams } = new URL(url);
  // Redirects lead to a repository by its id, which the description leaves out.
  const path = pathname.replace(/\/v3\/repositories\/\d+/, "/v3/repos/owner/name");
  const template = templates.find(({ pattern }) => pattern.test(path))?.template ?? "";
  const operation = api.paths[template]?.[method.toLowerCase()];
  if (!operation) {
    return ["there is no such operation"];
  }
  tried.add(`${method} ${template}`);
  const known = (operation.parameters ?? []).map((it) => resolve(it).name);
  const faults = [...searchParams.keys()].filter((name) => !known.includes(name));
  const check = (value: unknown, body: Body | undefined, name: string): string[] => {
    const schema = body && resolve(body).content?.["application/json"]?.schema;
    return schema ? faultsOf(value, schema, name, name === "request") : [`${name} is not expected`];
  };
  return [
    ...faults.map((name) => `the parameter ${name} is unknown`),
    ...(request ? check(request, operation.requestBody, "request") : []),
    ...(status < 300 ? check(reply, operation.responses[status], "reply") : []),
  ];
}

const exchanges: Exchange[] = (transcript ?? "")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const faults = exchanges.flatMap((exchange) =>
  faultsOfExchange(exchange).map((fault) => `${exchange.method} ${exchange.url}: ${fault}`),
);
console.log([...tried].sort().concat(faults).join("\n"));
console.log(`${exchanges.length} exchanges, ${tried.size} operations, ${faults.length} faults`);
process.exitCode = faults.length ? 1 : 0;
