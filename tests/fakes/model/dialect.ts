// What a test scripts, and what each provider's API makes of it.
import type { Fields } from "../shared/json";
import type { Call, Headers, Refusal } from "../shared/server";
import type { Model } from "./catalogue";

const PIECE_CHARACTERS = 8;
const PIECES_MAX = 64;

export interface ToolCall {
  name: string;
  /** The id to send in place of a fresh one. With null, none is sent. */
  id?: string | null;
  /** A string is sent as it is, so it may be empty or broken. */
  arguments?: Fields | string;
}

export interface Reply {
  /** It is kept for a request whose messages hold this text, for agents that run side by side. */
  when?: string;
  thinking?: string;
  text?: string;
  calls?: ToolCall[];
  /** Why the model stopped, if not of its own accord. */
  stop?: "length" | "refusal";
  /** The finish reason in the provider's own word, such as "insufficient_system_resource". */
  finish?: string;
  /** The tokens to report in place of the stand-in's own counts. */
  usage?: Partial<Usage>;
  /** An HTTP error instead of a stream. A `body` is sent as it is, in place of the provider's. */
  error?: { status: number; message?: string; headers?: Headers; body?: unknown };
  /** Just before the closing event, the connection drops, ends cleanly, or carries an error. */
  break?: "drop" | "end" | "error";
  /**
   * The reply is whole, but: no blank line ends its last event; the connection drops after it; more
   * follows it; it has no finish reason; or it has no usage.
   */
  untidy?: "unterminated" | "drop" | "trailing" | "no-finish" | "no-usage";
  /** The closing event waits for POST /control/release. */
  hold?: boolean;
}

export interface Usage {
  /** All of the prompt, with what was read from the cache and written to it. */
  input: number;
  read: number;
  written: number;
  /** The part of `written` that is kept for an hour. */
  writtenLong: number;
  /** All of the reply, with its reasoning. */
  output: number;
  reasoning: number;
}

export interface Request {
  body: Fields;
  headers: Call["headers"];
  /** Undefined for a made-up id. */
  model?: Model;
  /** The most tokens that it may have. */
  window: number;
  /** What the provider lets pass without an error, though the model does worse for it. */
  degraded: string[];
}

export interface Dialect {
  name: string;
  /** Whose models it serves, as the catalogue names them. */
  provider: string;
  /** Throws a Refusal unless the call carries `key`. */
  authenticate(call: Call, key: string): void;
  /** For a cloud: the call as the model's maker would have got it. */
  unwrap?(call: Call, body: Fields): Pick<Request, "body" | "headers">;
  /** For a cloud that does not stream server-sent events. */
  framing?: { type: string; encode(frame: string): Buffer };
  /** Throws a Refusal where the provider would. */
  validate(request: Request): void;
  /** The provider's answer to a request of `tokens`, if they do not fit: an error or a stream. */
  overflow(request: Request, tokens: number): Refusal | string[] | undefined;
  unknownModel(id: string): Refusal;
  /** The server-sent events of a reply, the closing one last. */
  frames(reply: Reply, request: Request): string[];
  errorFrame: string;
  errorBody(refusal: Refusal): unknown;
  /** The answer to GET /models. */
  list(): object;
}

let ids = 0;

export function nextId(prefix: string): string {
  ids += 1;
  return `${prefix}${String(ids).padStart(6, "0")}`;
}

/** Cuts text into deltas, between characters. */
export function pieces(text: string): string[] {
  const size = Math.max(PIECE_CHARACTERS, Math.ceil(text.length / PIECES_MAX));
  return text.match(new RegExp(`.{1,${size}}`, "gsu")) ?? [];
}

export function argumentText(call: ToolCall): string {
  return typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments ?? {});
}

export function callId(call: ToolCall, fresh: string): string | undefined {
  return call.id === undefined ? fresh : (call.id ?? undefined);
}

/** The objects of a list that has been validated or need not be. */
export function listed(value: unknown): Fields[] {
  return Array.isArray(value) ? value : [];
}

export function fieldsOf(value: unknown): Fields {
  return (value ?? {}) as Fields;
}
