// What Anthropic's Messages API refuses.
import { createHmac, randomBytes } from "node:crypto";
import { allowOnly, asObject, asObjects, asString, demand, type Fields } from "../shared/json";
import { checkImage } from "./images";

const BREAKPOINTS_MAX = 4;
const IDENTIFIER = /^[\w-]{1,128}$/;
const SIGNING_KEY = randomBytes(32);

const REQUEST_FIELDS = [
  ...["model", "max_tokens", "messages", "system", "stream", "tools", "tool_choice"],
  ...["thinking", "metadata", "stop_sequences", "cache_control"],
];

const BLOCK_FIELDS: Record<string, Record<string, string[]>> = {
  system: { text: ["text", "cache_control"] },
  user: {
    text: ["text", "cache_control"],
    image: ["source", "cache_control"],
    tool_result: ["tool_use_id", "content", "is_error", "cache_control"],
  },
  assistant: {
    text: ["text", "cache_control", "citations"],
    thinking: ["thinking", "signature"],
    tool_use: ["id", "name", "input", "cache_control"],
  },
};

export function signThinking(thinking: string): string {
  return createHmac("sha256", SIGNING_KEY).update(thinking).digest("base64");
}

function checkBlock(block: Fields, role: string, path: string): void {
  const fields = BLOCK_FIELDS[role]?.[asString(block.type, `${path}.type`)];
  demand(fields, `${path}: a ${block.type} block is not allowed for the role ${role}`);
  allowOnly(block, ["type", ...fields], path);
  if (block.type === "text") {
    const text = asString(block.text, `${path}.text`);
    demand(text.trim(), `${path}: text content blocks must contain non-whitespace text`);
  } else if (block.type === "thinking") {
    const signature = signThinking(asString(block.thinking, `${path}.thinking`));
    demand(block.signature === signature, `${path}: invalid signature in thinking block`);
  } else if (block.type === "tool_use") {
    demand(IDENTIFIER.test(asString(block.id, `${path}.id`)), `${path}.id: bad characters`);
    demand(asString(block.name, `${path}.name`), `${path}.name: must not be empty`);
    asObject(block.input, `${path}.input`);
  } else if (block.type === "image") {
    const source = asObject(block.source, `${path}.source`);
    demand(source.type === "base64", `${path}.source.type: must be base64`);
    checkImage(source.media_type, source.data, `${path}.source`);
  } else if (Array.isArray(block.content)) {
    readBlocks(block.content, role, `${path}.content`);
  } else {
    demand(!block.is_error || block.content, `${path}: content cannot be empty if is_error`);
  }
}

function readBlocks(content: unknown, role: string, path: string): Fields[] {
  const blocks =
    typeof content === "string" ? [{ type: "text", text: content }] : asObjects(content, path);
  demand(blocks.length, `${path}: must not be empty`);
  for (const [index, block] of blocks.entries()) {
    checkBlock(block, role, `${path}.${index}`);
  }
  demand(blocks.at(-1)?.type !== "thinking", `${path}: the final block cannot be thinking`);
  return blocks;
}

/** Each call has an id of its own, and its result at the start of the very next message. */
function checkPairing(messages: Fields[][]): void {
  const seen = new Set<unknown>();
  const open = new Set<unknown>();
  for (const [index, blocks] of [...messages, []].entries()) {
    const path = `messages.${index}`;
    const unanswered = `${path}: tool_use ids were found without tool_result blocks right after`;
    for (const block of blocks) {
      if (block.type === "tool_result") {
        demand(open.delete(block.tool_use_id), `${path}: unexpected tool_use_id in tool_result`);
      } else {
        demand(open.size === 0, unanswered);
      }
    }
    demand(open.size === 0, unanswered);
    for (const { id } of blocks.filter((block) => block.type === "tool_use")) {
      demand(!seen.has(id), `${path}: tool_use ids must be unique`);
      seen.add(id);
      open.add(id);
    }
  }
}

function readTools(value: unknown): Fields[] {
  const tools = asObjects(value ?? [], "tools");
  for (const tool of tools) {
    demand(IDENTIFIER.test(asString(tool.name, "tools.name")), "tools.name: bad characters");
    const schema = asObject(tool.input_schema, "tools.input_schema");
    demand(schema.type === "object", "tools.input_schema.type: must be object");
  }
  return tools;
}

export function validate(request: Fields): void {
  allowOnly(request, REQUEST_FIELDS, "body");
  demand(asString(request.model, "model"), "model: must not be empty");
  const limit = request.max_tokens;
  demand(Number.isInteger(limit) && Number(limit) > 0, "max_tokens: must be a positive integer");
  const system = request.system ? readBlocks(request.system, "system", "system") : [];
  const turns = asObjects(request.messages, "messages");
  const messages = turns.map(({ role, content }, index) => {
    demand(role === "user" || role === "assistant", `messages.${index}.role: unexpected role`);
    return readBlocks(content, role, `messages.${index}.content`);
  });
  checkPairing(messages);
  demand(turns[0]?.role === "user", "messages: the first must be from the user");
  const marked = [request, ...readTools(request.tools), ...system, ...messages.flat()];
  demand(
    marked.filter((block) => block.cache_control).length <= BREAKPOINTS_MAX,
    `a maximum of ${BREAKPOINTS_MAX} blocks with cache_control may be provided`,
  );
}
