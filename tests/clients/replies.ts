// `node replies.cjs DESCRIPTION TRANSCRIPT` checks what the system tests and the gateway said to each
// other (see tests/system/support/transcript.h) against openapi.yaml: the status, type and body of
// every reply, and the body of every request that was accepted. It checks the tests' events against
// the events.yaml beside it, and there a field that is not listed is a fault.
import { createReadStream, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import Ajv from "ajv/dist/2020";
import addFormats from "ajv-formats";
import { parse } from "yaml";
import { readTable, rowsOf, schemaOf } from "./event_table";

interface Exchange {
  method: string;
  path: string;
  status: number;
  type: string;
  request?: unknown;
  reply?: unknown;
}

interface LoggedEvent {
  event: { type: string; data: unknown };
}

interface Part {
  $ref?: string;
  content?: Record<string, { schema?: object }>;
}

const [descriptionFile = "", transcriptFile = ""] = process.argv.slice(2);
const api = parse(readFileSync(descriptionFile, "utf8"));
const ajv = new Ajv({ strict: false, allErrors: true });
addFormats(ajv);
ajv.addSchema(api, "api");

const table = readTable(descriptionFile.replace(/openapi\.yaml$/, "events.yaml"));
const strict = structuredClone(api.components.schemas);
for (const [name, shape] of Object.entries(table.shapes)) {
  strict[name] = schemaOf(table, shape, true);
}
for (const [type, row] of rowsOf(table)) {
  strict[type] = schemaOf(table, row.data ?? {}, true);
}
ajv.addSchema({ components: { schemas: strict } }, "events");
const unseen = new Set(rowsOf(table).map(([type]) => type));

const PROBLEM = ["components", "responses", "Problem"];
const templates = Object.keys(api.paths)
  .sort((a, b) => a.split("{").length - b.split("{").length)
  .map((name) => ({ name, pattern: new RegExp(`^${name.replace(/\{.*?\}/g, "[\\w-]+")}$`) }));
const succeeded = new Set<string>();

function at(place: string[]): Part | undefined {
  return place.reduce((holder, name) => holder?.[name], api);
}

function faultsOfBody(place: string[], type: string, body: unknown): string[] {
  const { $ref, content } = at(place) ?? {};
  if ($ref) {
    return faultsOfBody($ref.split("/").slice(1), type, body);
  }
  const described = [type, type.replace(/\/.*/, "/*")].find((it) => content?.[it]);
  if (!described) {
    return content || body !== undefined ? [`the type "${type}" is not described`] : [];
  }
  if (body === undefined || !content?.[described]?.schema) {
    return [];
  }
  const steps = [...place, "content", described, "schema"];
  const pointer = steps.map((it) => encodeURIComponent(it.replaceAll("/", "~1"))).join("/");
  return faultsAgainst(`api#/${pointer}`, body);
}

function faultsAgainst(schema: string, value: unknown): string[] {
  const validate = ajv.getSchema(schema);
  if (!validate) {
    return ["it is not described"];
  }
  return validate(value)
    ? []
    : (validate.errors ?? []).map(({ instancePath, message, params }) => {
        const extra = params.additionalProperty ?? params.unevaluatedProperty ?? "";
        return `${instancePath.replace(/\/\d+/g, "/N")} ${message} ${extra}`;
      });
}

function examineEvent({ event: { type, data } }: LoggedEvent): string[] {
  unseen.delete(type);
  const faults = faultsAgainst(`events#/components/schemas/${type}`, data);
  return faults.map((fault) => `the event ${type}: ${fault}`);
}

function examine({ method, path, status, type, request, reply }: Exchange): string[] {
  const template = templates.find(({ pattern }) => pattern.test(path))?.name ?? path;
  const operation = ["paths", template, method.toLowerCase()];
  const listed = [...operation, "responses", String(status)];
  const faults: string[] = [];
  if (at(listed)) {
    faults.push(...faultsOfBody(listed, type, reply));
  } else if (status >= 400) {
    faults.push(...faultsOfBody(PROBLEM, type, reply));
  } else if (at(operation) || path.startsWith("/v1/")) {
    faults.push("the status is not described"); // what is left is the web app's files
  }
  const requestBody = [...operation, "requestBody"];
  if (status < 400 && at(operation)) {
    succeeded.add(`${method} ${template}`);
    if (request !== undefined && at(requestBody)?.content?.["application/json"]) {
      const found = faultsOfBody(requestBody, "application/json", request);
      faults.push(...found.map((fault) => `the request: ${fault}`));
    }
  }
  return faults.map((fault) => `${method} ${template} ${status}: ${fault}`);
}

async function main(): Promise<void> {
  const examples = new Map<string, string>();
  let count = 0;
  for await (const line of createInterface(createReadStream(transcriptFile))) {
    count++;
    const entry: Exchange | LoggedEvent = JSON.parse(line);
    for (const fault of "event" in entry ? examineEvent(entry) : examine(entry)) {
      examples.set(fault, examples.get(fault) ?? `line ${count}`);
    }
  }
  for (const [fault, example] of examples) {
    console.log(`${fault} (${example})`);
  }
  console.log(`Types of event that no test logged: ${[...unseen].join(", ") || "none"}`);
  console.log(`${count} entries, ${succeeded.size} operations, ${examples.size} faults`);
  process.exitCode = examples.size ? 1 : 0;
}

void main();
