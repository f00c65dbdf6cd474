// `node event_files.cjs [--write]`, at the top of the source, checks that what is generated from
// proto/api/events.yaml is up to date, or rewrites it. It also checks that the table and the C
// source name the same types of event.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import {
  type EventRow,
  type Fields,
  fieldsOf,
  isName,
  LIST,
  OTHERS,
  PRIMITIVES,
  readTable,
  rowsOf,
  type Shape,
  schemaOf,
} from "./event_table";

const TABLE = "proto/api/events.yaml";
const OPENAPI = "proto/api/openapi.yaml";
const GENERATED = `is generated from ${TABLE} by \`tests/run reference --write\`.`;
const OPENAPI_MARK = `    # The rest of this file ${GENERATED}\n`;

const table = readTable(TABLE);
const rows = rowsOf(table);

/** These are the shapes that a field has as its type. The others only lend their fields. */
const namedShapes = Object.entries(table.shapes).filter(([name]) => {
  const shapes = [...rows.map(([, row]) => row.data ?? {}), ...Object.values(table.shapes)];
  const types = shapes.flatMap((shape) =>
    typeof shape === "string" ? shape : fieldsOf(table, shape).map(({ type }) => type),
  );
  return types.some((type) => type.split(" ").includes(name));
});

function schemaName(type: string): string {
  return `${type.replace(/(?:^|[._])(.)/g, (_, first: string) => first.toUpperCase())}Event`;
}

function describe({ about, delta }: EventRow): string {
  return delta ? `${about} This is a delta.` : about;
}

function openapi(): string {
  const entry = (name: string, schema: object) => `    ${name}: ${JSON.stringify(schema)}\n`;
  const source = readFileSync(OPENAPI, "utf8");
  return [
    source.slice(0, source.indexOf(OPENAPI_MARK) + OPENAPI_MARK.length),
    "    Event:\n",
    "      type: object\n",
    "      required: [type, at, data]\n",
    "      properties:\n",
    "        seq: { type: integer, description: It counts from 1 without a gap. A delta has none. }\n",
    `        type: ${JSON.stringify({ oneOf: rows.map(([type]) => ({ const: type })) })}\n`,
    "        at: { type: string, format: date-time }\n",
    '        run_id: { type: [string, "null"] }\n',
    "        data: { type: object }\n",
    "      oneOf:\n",
    ...rows.map(([type]) => `        - $ref: "#/components/schemas/${schemaName(type)}"\n`),
    ...rows.map(([type, row]) =>
      entry(schemaName(type), {
        type: "object",
        description: describe(row),
        required: ["type"],
        properties: { type: { const: type }, data: schemaOf(table, row.data ?? {}) },
      }),
    ),
    ...namedShapes.map(([name, shape]) => entry(name, schemaOf(table, shape))),
  ].join("");
}

function scriptOfType(type: string): string {
  const each = type.split(" | ").map((part) => {
    if (part.startsWith(LIST)) {
      return `${scriptOfType(part.slice(LIST.length))}[]`;
    }
    if (isName(part)) {
      return table.shapes[part] ? part : "object";
    }
    return PRIMITIVES[part]?.script ?? `"${part}"`;
  });
  return each.join(" | ");
}

function scriptOf(shape: Shape): string {
  if (typeof shape === "string") {
    return scriptOfType(shape);
  }
  const members = fieldsOf(table, shape)
    .filter(({ name }) => name !== OTHERS)
    .map(({ name, type, optional }) => `${name}${optional ? "?" : ""}: ${scriptOfType(type)}`);
  return members.length > 0 ? `{ ${members.join("; ")} }` : "object";
}

function script(): string {
  return [
    `// This file ${GENERATED}\n`,
    ...namedShapes.map(([name, shape]) => `export type ${name} = ${scriptOf(shape)};`),
    "\nexport interface EventData {",
    ...rows.map(([type, row]) => `  "${type}": ${scriptOf(row.data ?? {})};`),
    "}\n",
  ].join("\n");
}

function textOfType(type: string): string {
  const each = type.split(" | ").map((part) => {
    const plain = PRIMITIVES[part] || part.startsWith(LIST) || isName(part);
    return plain ? part : `\`${part}\``;
  });
  return each.join(" or ");
}

function textOf(shape: Shape): string {
  if (typeof shape === "string") {
    return textOfType(shape);
  }
  const fields = fieldsOf(table, shape).map(({ name, type, optional }) => {
    const remark = [type !== "string" && textOfType(type), optional && "optional"].filter(Boolean);
    const text = remark.length > 0 ? `\`${name}\` (${remark.join(", ")})` : `\`${name}\``;
    return name === OTHERS ? "and others" : text;
  });
  return fields.join(", ");
}

function page(): string {
  const groups = Object.entries(table.events).flatMap(([group, events]) => [
    `## ${group}\n`,
    "| type | meaning | `data` |\n|---|---|---|",
    ...Object.entries(events).map(
      ([type, row]) => `| \`${type}\` | ${describe(row)} | ${textOf(row.data ?? {})} |`,
    ),
    "",
  ]);
  const shapes = namedShapes.map(([name, shape]) => {
    const about = typeof shape === "string" ? "" : (shape as Fields).about;
    return `| ${name} | ${textOf(shape)}${about ? `. ${about}` : ""} |`;
  });
  return [
    `<!-- This page ${GENERATED} -->`,
    "# Events\n",
    "Everything that happens in a session is an event in its log, which you read or watch at",
    "`GET /v1/sessions/{id}/events`. An event has a `type`, the time `at`, the `run_id` of the run that it",
    "belongs to, its number `seq`, and its `data`. A *delta* has no `seq`: it is only sent to those who are",
    "watching, it may be missed, and a later event holds the whole. Later releases add types and fields,",
    "so a client should ignore those that it does not know.\n",
    "A field is a string unless it says otherwise, and `by` is a user's id.\n",
    ...groups,
    "## Shapes\n",
    "Policy, Network, Budget and Check are as the API takes them.\n",
    "| shape | fields |\n|---|---|",
    ...shapes,
    "",
  ].join("\n");
}

/** An event is written or read by its literal name, so a name that is misspelt shows up here. */
function faultsOfNames(): string[] {
  const source = execFileSync("git", ["grep", "-hE", '"[a-z_]+\\.[a-z_]+"', "services/*.[ch]"], {
    encoding: "utf8",
  });
  const logged = source.matchAll(/(?:flow_event\([\w.>-]+|log_event\(.*?), "(\w+\.\w+)"/g);
  const types = rows.map(([type]) => type);
  return [
    ...types.filter((type) => !source.includes(`"${type}"`)).map((it) => `nothing logs ${it}`),
    ...[...logged]
      .map(([, type = ""]) => type)
      .filter((type) => !types.includes(type))
      .map((type) => `${TABLE} lacks ${type}`),
  ];
}

const faults = faultsOfNames();
const files = {
  [OPENAPI]: openapi(),
  "services/web/src/api/event_data.ts": script(),
  "docs/reference/events.md": page(),
};
for (const [file, text] of Object.entries(files)) {
  if (process.argv.includes("--write")) {
    writeFileSync(file, text);
  } else if (!existsSync(file) || readFileSync(file, "utf8") !== text) {
    faults.push(`${file} is stale; run \`tests/run reference --write\``);
  }
}
console.log(faults.join("\n") || `${rows.length} types of event`);
process.exitCode = faults.length > 0 ? 1 : 0;
