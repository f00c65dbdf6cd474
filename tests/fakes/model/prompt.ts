// A request as a model reads it: one run of parts, which are counted and cached.
import { createHash } from "node:crypto";
import type { Fields } from "../shared/json";
import { fieldsOf, listed, type Reply, type Request, type Usage } from "./dialect";

const BYTES_PER_TOKEN = 4;
const IMAGE_TOKENS = 1600;
const IMAGE_DATA = /^(data:image\/|iVBOR|\/9j\/|R0lGOD|UklGR)/;
const LOOKBACK_PARTS = 20;
const SHORT_SECONDS = 300;
const LONG_SECONDS = 3600;
const MADE_UP_USAGE = { input: 120, read: 20, written: 0, writtenLong: 0 };

export interface Part {
  role: string;
  /** Where it is in the request, as errors name it. */
  path: string;
  block: Fields;
}

interface Prefix {
  digest: string;
  tokens: number;
  mark?: Fields;
}

/** When each cached prefix expires, and for how many seconds a hit keeps it. */
const cached = new Map<string, { until: number; seconds: number }>();
let skippedSeconds = 0;

export function passTime(seconds: number): void {
  skippedSeconds += seconds;
}

export function now(): number {
  return Date.now() / 1000 + skippedSeconds;
}

export function countTokens(value: unknown): number {
  let images = 0;
  const text = JSON.stringify(value, (_name, item: unknown) => {
    const image = typeof item === "string" && IMAGE_DATA.test(item);
    images += Number(image);
    return image ? "" : item;
  });
  return Math.ceil(text.length / BYTES_PER_TOKEN) + images * IMAGE_TOKENS;
}

/** A string is short for one text block. */
export function blocksOf(content: unknown): Fields[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : listed(content);
}

/** The tools, the system prompt and the messages, in that order, in any of the three APIs. */
export function partsOf(body: Fields): Part[] {
  const run = (role: string, path: string, blocks: Fields[]): Part[] =>
    blocks.map((block, index) => ({ role, path: `${path}.${index}`, block }));
  const messages = listed(body.messages ?? body.input).flatMap((message, index) => {
    const { role = "item", content, reasoning, reasoning_details: details, ...rest } = message;
    const others = Object.keys(rest).some((name) => name !== "cache_control") ? [rest] : [];
    const blocks = [...listed(details), ...others, ...blocksOf(content || [])];
    return run(String(role), `messages.${index}.content`, blocks);
  });
  return [
    ...run("tools", "tools", listed(body.tools)),
    ...run("system", "system", blocksOf(body.system ?? body.instructions)),
    ...messages,
  ];
}

/** Extends the digest of a prefix. Neither the order of keys nor a cache mark is content. */
export function extend(digest: string, { role, block }: Part): string {
  const text = JSON.stringify([role, block], (name, value: unknown) => {
    if (name === "cache_control") {
      return undefined;
    }
    if (!value || typeof value !== "object" || Array.isArray(value)) {
      return value;
    }
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => a.localeCompare(b)));
  });
  return createHash("sha256").update(digest).update(text).digest("base64");
}

function prefixesOf(body: Fields): Prefix[] {
  let digest = `${body.model} ${body.prompt_cache_key}`;
  let tokens = 0;
  return partsOf(body).map((part) => {
    const { cache_control: mark, ...content } = part.block;
    digest = extend(digest, part);
    tokens += countTokens(content);
    return { digest, tokens, mark: mark as Fields | undefined };
  });
}

/** Returns the tokens of the longest of `prefixes` that is cached, and keeps it longer. */
function readCache(prefixes: Prefix[]): number {
  for (const { digest, tokens } of [...prefixes].reverse()) {
    const entry = cached.get(digest);
    if (entry && entry.until > now()) {
      entry.until = now() + entry.seconds;
      return tokens;
    }
  }
  return 0;
}

function writeCache({ digest }: Prefix, seconds: number): void {
  cached.set(digest, { until: now() + seconds, seconds });
}

export type Caching = (prefixes: Prefix[], body: Fields, least: number) => Partial<Usage>;

/**
 * Claude's: a prefix is written where a mark stands, and is looked for up to 20 blocks before each
 * mark. A mark on the request stands on its last block. See "Prompt caching" in Anthropic's docs.
 */
export const cacheAtMarks: Caching = (prefixes, body, least) => {
  const marks = prefixes.flatMap((prefix, index) => {
    const mark = prefix.mark ?? (index === prefixes.length - 1 ? body.cache_control : undefined);
    const long = fieldsOf(mark).ttl === "1h";
    return mark && prefix.tokens >= least ? [{ prefix, index, long }] : [];
  });
  const before = (index: number) =>
    prefixes.slice(Math.max(0, index + 1 - LOOKBACK_PARTS), index + 1);
  const read = Math.max(0, ...marks.map(({ index }) => readCache(before(index))));
  const usage = { read, written: 0, writtenLong: 0 };
  for (const { prefix, long } of marks.filter((mark) => mark.prefix.tokens > read)) {
    writeCache(prefix, long ? LONG_SECONDS : SHORT_SECONDS);
    usage.written = prefix.tokens - read;
    usage.writtenLong = long ? usage.written : usage.writtenLong;
  }
  return usage;
};

/** Everybody else's: any prefix that was sent before, under the same `prompt_cache_key`. */
export const cacheAll: Caching = (prefixes, _body, least) => {
  const enough = prefixes.filter(({ tokens }) => tokens >= least);
  const read = readCache(enough);
  for (const prefix of enough) {
    writeCache(prefix, LONG_SECONDS);
  }
  return { read, written: (enough.at(-1)?.tokens ?? 0) - read };
};

/** A real model's prompt is counted and cached. A made-up one always has the same usage. */
export function usageOf(reply: Reply, { body, model }: Request, caching: Caching): Usage {
  if (!model) {
    return { ...MADE_UP_USAGE, output: 30, reasoning: 0, ...reply.usage };
  }
  const prefixes = prefixesOf(body);
  const reasoning = reply.thinking ? 70 : 0;
  return {
    input: prefixes.at(-1)?.tokens ?? 0,
    read: 0,
    written: 0,
    writtenLong: 0,
    ...caching(prefixes, body, model.cacheMin ?? 1024),
    output: 30 + reasoning,
    reasoning,
    ...reply.usage,
  };
}
