// Strict reading of JSON that a client sent.
import { Refusal } from "./server";

export type Fields = Record<string, unknown>;

const LONE_SURROGATE = /\p{Surrogate}/u;

export function demand(condition: unknown, complaint: string): asserts condition {
  if (!condition) {
    throw new Refusal(400, complaint);
  }
}

export function asObject(value: unknown, path: string): Fields {
  demand(value && typeof value === "object" && !Array.isArray(value), `${path}: must be an object`);
  return value as Fields;
}

export function asObjects(value: unknown, path: string): Fields[] {
  demand(Array.isArray(value), `${path}: must be an array`);
  return value.map((item, index) => asObject(item, `${path}.${index}`));
}

export function asString(value: unknown, path: string): string {
  demand(typeof value === "string", `${path}: must be a string`);
  return value;
}

export function allowOnly(fields: Fields, names: string[], path: string): void {
  const extra = Object.keys(fields).find((name) => !names.includes(name));
  demand(extra === undefined, `${path}.${extra}: extra inputs are not permitted`);
}

/** Refuses invalid UTF-8, bad syntax and half a surrogate pair. */
export function parseObject(bytes: Buffer): Fields {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    const parsed: unknown = JSON.parse(text, (name, value: unknown) => {
      const broken = [name, value].some((it) => typeof it === "string" && LONE_SURROGATE.test(it));
      demand(!broken, "a string holds half a surrogate pair");
      return value;
    });
    return asObject(parsed, "body");
  } catch (error) {
    throw new Refusal(400, `the request body is not valid JSON: ${(error as Error).message}`);
  }
}
