// Claude's thinking blocks, and what they are bound to. The rules and their wording are from
// platform.claude.com/docs/en/build-with-claude/preserved-thinking/prefix-checks and the page beside
// it, fix-bound-to-a-different-conversation.
import { createHmac, randomBytes } from "node:crypto";
import { demand, type Fields } from "../shared/json";
import { fieldsOf, nextId, type Request } from "./dialect";
import { extend, partsOf } from "./prompt";

const SIGNING_KEY = randomBytes(32);
const INVALID = "Invalid `signature` in `thinking` block";
const BOUND =
  "The block is bound to a different conversation. Remove the block, or set " +
  '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block".';

/** What a signature records. */
interface Origin {
  id: string;
  model: unknown;
  prefix: string;
  /** The thinking block before it. */
  previous?: string;
}

/** The state of a conversation at its end, where the next block will come. */
interface Replay {
  prefix: string;
  previous?: string;
  dropped: Fields[];
}

function seal(origin: string, text: unknown): string {
  return createHmac("sha256", SIGNING_KEY).update(`${origin} ${text}`).digest("base64url");
}

/** The second form is OpenRouter's. */
function isThinking(block: Fields): boolean {
  return block.type === "thinking" || block.type === "reasoning.text";
}

function originOf(block: Fields, path: string): Origin {
  const [origin = "", mac] = String(block.signature).split(".");
  demand(mac === seal(origin, block.thinking ?? block.text), `${path}: ${INVALID}`);
  return JSON.parse(Buffer.from(origin, "base64url").toString());
}

/** Checks each block that is sent back. They must be an unbroken run, each after its own prefix. */
export function replayThinking({ body, model }: Request): Replay {
  const binding = fieldsOf(fieldsOf(body.thinking).block_binding);
  const replay: Replay = { prefix: "", dropped: [] };
  for (const part of partsOf(body)) {
    const { block, path } = part;
    if (!isThinking(block)) {
      replay.prefix = extend(replay.prefix, part);
      continue;
    }
    const origin = originOf(block, path);
    const follows = replay.previous === undefined || replay.previous === origin.previous;
    if (origin.model !== body.model) {
      replay.dropped.push({ type: "thinking_dropped", path, reason: "model_binding_mismatch" });
    } else if (!model?.bound || (follows && origin.prefix === replay.prefix)) {
      replay.previous = origin.id;
    } else {
      demand(binding.prefix_mismatch_behavior === "drop_block", `${path}: ${INVALID}. ${BOUND}`);
      replay.dropped.push({ type: "thinking_dropped", path, reason: "prefix_binding_mismatch" });
    }
  }
  return replay;
}

/** Signs the block that begins the reply to `request`. */
export function signThinking(text: string, request: Request): string {
  const { prefix, previous } = replayThinking(request);
  const origin: Origin = { id: nextId(""), model: request.body.model, prefix, previous };
  const encoded = Buffer.from(JSON.stringify(origin)).toString("base64url");
  return `${encoded}.${seal(encoded, text)}`;
}
