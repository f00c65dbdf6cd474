// Reads proto/api/events.yaml, whose head describes its form, and turns its types into JSON Schema.
import { readFileSync } from "node:fs";
import { parse } from "yaml";

export type Fields = Record<string, string | string[]>;
export type Shape = string | Fields;

export interface EventRow {
  about: string;
  delta?: boolean;
  data?: Shape;
}

export interface EventTable {
  /** The rows by group, and then by type. */
  events: Record<string, Record<string, EventRow>>;
  shapes: Record<string, Shape>;
}

export interface Field {
  name: string;
  type: string;
  optional: boolean;
}

/** The name of the field that stands for all the fields that a shape does not list. */
export const OTHERS = "...";
export const LIST = "list of ";

export const PRIMITIVES: Record<string, { schema: object; script: string }> = {
  string: { schema: { type: "string" }, script: "string" },
  integer: { schema: { type: "integer" }, script: "number" },
  number: { schema: { type: "number" }, script: "number" },
  boolean: { schema: { type: "boolean" }, script: "boolean" },
  null: { schema: { type: "null" }, script: "null" },
  time: { schema: { type: "string", format: "date-time" }, script: "string" },
  object: { schema: { type: "object" }, script: "Record<string, unknown>" },
  any: { schema: {}, script: "unknown" },
};

export function readTable(file: string): EventTable {
  return parse(readFileSync(file, "utf8"));
}

export function rowsOf(table: EventTable): [string, EventRow][] {
  return Object.values(table.events).flatMap(Object.entries);
}

export function isName(type: string): boolean {
  return /^[A-Z]/.test(type);
}

export function fieldsOf(table: EventTable, fields: Fields): Field[] {
  return Object.entries(fields).flatMap(([key, type]): Field[] => {
    if (key === OTHERS && type !== "any") {
      return [type].flat().flatMap((name) => fieldsOf(table, table.shapes[name] as Fields));
    }
    const name = key.replace(/\?$/, "");
    return key === "about" ? [] : [{ name, type: String(type), optional: name !== key }];
  });
}

function schemaOfType(type: string): object {
  const parts = type.split(" | ");
  const isWord = (part: string) => !PRIMITIVES[part] && !isName(part) && !part.startsWith(LIST);
  if (parts.every(isWord)) {
    return { enum: parts };
  }
  if (parts.length > 1) {
    return { anyOf: parts.map(schemaOfType) };
  }
  if (type.startsWith(LIST)) {
    return { type: "array", items: schemaOfType(type.slice(LIST.length)) };
  }
  return PRIMITIVES[type]?.schema ?? { $ref: `#/components/schemas/${type}` };
}

/** A strict schema refuses fields that the table does not list. What is published allows them. */
export function schemaOf(table: EventTable, shape: Shape, strict = false): object {
  if (typeof shape === "string") {
    return schemaOfType(shape);
  }
  const all = fieldsOf(table, shape);
  const fields = all.filter(({ name }) => name !== OTHERS);
  return {
    type: "object",
    description: shape.about,
    required: fields.filter(({ optional }) => !optional).map(({ name }) => name),
    properties: Object.fromEntries(fields.map(({ name, type }) => [name, schemaOfType(type)])),
    additionalProperties: strict ? all.length > fields.length : undefined,
  };
}
