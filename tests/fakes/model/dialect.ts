// What a test scripts, and what each provider's API makes of it.
import type { Fields } from "../shared/json";
import type { Call, Headers, Refusal } from "../shared/server";

const PIECE_CHARACTERS = 8;
const PIECES_MAX = 64;

export interface ToolCall {
  name: string;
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
  /** An HTTP error instead of a stream. */
  error?: { status: number; message?: string; headers?: Headers };
  /** Just before the closing event, the connection drops, ends cleanly, or carries an error. */
  break?: "drop" | "end" | "error";
  /** The closing event waits for POST /control/release. */
  hold?: boolean;
}

export interface Dialect {
  name: string;
  /** Throws a Refusal unless the call carries `key`. */
  authenticate(call: Call, key: string): void;
  /** Throws a Refusal where the provider would. */
  validate(request: Fields): void;
  /** The server-sent events of a reply, the closing one last. */
  frames(reply: Reply, request: Fields): string[];
  errorFrame: string;
  errorBody(refusal: Refusal): object;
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
