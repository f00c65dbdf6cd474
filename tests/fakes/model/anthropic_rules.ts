// What Anthropic's Messages API refuses. The fields are those of @anthropic-ai/sdk 1.25.0. A rule
// marked "reported" is known, with its wording, from errors that users have published.
import { allowOnly, asObject, asObjects, asString, demand, type Fields } from "../shared/json";
import type { Model } from "./catalogue";
import { fieldsOf, listed, type Request } from "./dialect";
import { checkImage, hasUnreadableImage, longerSide } from "./images";
import { blocksOf, type Part, partsOf } from "./prompt";
import { replayThinking } from "./thinking";

export const BINDING_BETA = "thinking-binding-controls-2026-08-01";

const BREAKPOINTS_MAX = 4;
const IDENTIFIER = /^[\w-]{1,128}$/;
const PROPERTY_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;
const IMAGE_BYTES_MAX = 5 * 1024 * 1024;

/** The betas that `thinking.display` needs, as @ai-sdk/anthropic sends them. */
const DISPLAYS: Record<string, string> = {
  summarized: "",
  omitted: "",
  updates: "thinking-display-updates-2026-08-18",
  titles: "thinking-display-titles-2026-12-01",
};

const REQUEST_FIELDS = [
  ...["model", "max_tokens", "messages", "system", "stream", "tools", "tool_choice"],
  ...["thinking", "metadata", "stop_sequences", "cache_control", "output_config"],
  ...["service_tier", "speed", "inference_geo"],
];

const TOOL_FIELDS = [
  ...["type", "name", "description", "input_schema", "cache_control", "strict"],
  ...["defer_loading", "eager_input_streaming", "input_examples"],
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

export function hasBeta({ headers }: Request, beta: string): boolean {
  return String(headers["anthropic-beta"]).includes(beta);
}

/** Reported. */
function checkResultContent({ content, is_error: failed }: Fields, path: string): void {
  const blocks = readBlocks(content, "user", `${path}.content`);
  demand(
    !failed || blocks.every((block) => block.type === "text"),
    `${path}.tool_result: all content must be type \`text\` if \`is_error\` is true`,
  );
  demand(
    blocks.every((block) => !block.cache_control),
    `${path}: cache_control may not be specified within \`tool_result.content\``,
  );
}

function checkBlock(block: Fields, role: string, path: string): void {
  const fields = BLOCK_FIELDS[role]?.[asString(block.type, `${path}.type`)];
  demand(fields, `${path}: a ${block.type} block is not allowed for the role ${role}`);
  allowOnly(block, ["type", ...fields], path);
  if (block.type === "text") {
    const text = asString(block.text, `${path}.text`);
    demand(text.trim(), `${path}: text content blocks must contain non-whitespace text`);
  } else if (block.type === "thinking") {
    asString(block.thinking, `${path}.thinking`);
  } else if (block.type === "tool_use") {
    const pattern = `${path}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`;
    demand(IDENTIFIER.test(asString(block.id, `${path}.id`)), pattern);
    demand(asString(block.name, `${path}.name`), `${path}.name: must not be empty`);
    asObject(block.input, `${path}.input`);
  } else if (block.type === "image") {
    const source = asObject(block.source, `${path}.source`);
    demand(source.type === "base64", `${path}.source.type: must be base64`);
    checkImage(source.media_type, source.data, `${path}.source`);
  } else if (Array.isArray(block.content)) {
    checkResultContent(block, path);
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

/** Reported. */
export function checkSchema(schema: Fields, path: string): void {
  demand(
    !(schema.oneOf || schema.allOf || schema.anyOf),
    `${path}: input_schema does not support oneOf, allOf, or anyOf at the top level`,
  );
  demand(schema.type === "object", `${path}.type: Input should be 'object'`);
  demand(
    Object.keys(fieldsOf(schema.properties)).every((key) => PROPERTY_KEY.test(key)),
    `${path}.properties: Property keys should match pattern '${PROPERTY_KEY.source}'`,
  );
}

function checkTools(tools: Fields[]): void {
  for (const [index, tool] of tools.entries()) {
    const path = `tools.${index}.custom`;
    allowOnly(tool, TOOL_FIELDS, path);
    demand(IDENTIFIER.test(asString(tool.name, `${path}.name`)), `${path}.name: bad characters`);
    checkSchema(asObject(tool.input_schema, `${path}.input_schema`), `${path}.input_schema`);
    // Only a strict tool is refused for keywords that JSON Schema lacks: "What's new in Claude
    // Sonnet 5.6". The stand-in knows the commonest of them.
    const nonstandard = /"(x-[^"]*|nullable|example|discriminator)":/;
    demand(
      !tool.strict || !nonstandard.test(JSON.stringify(tool.input_schema)),
      `${path}.input_schema: a keyword is not supported`,
    );
  }
  const names = new Set(tools.map((tool) => tool.name));
  demand(names.size === tools.length, "tools: Tool names must be unique.");
}

/** The count is from "Prompt caching" in the docs, and the order is reported. */
export function checkCacheMarks(body: Fields): void {
  const holders = [...partsOf(body).map(({ block }) => block), body];
  const marks = holders.flatMap(({ cache_control: mark }) => (mark ? [fieldsOf(mark)] : []));
  demand(
    marks.length <= BREAKPOINTS_MAX,
    `A maximum of 4 blocks with cache_control may be provided. Found ${marks.length}.`,
  );
  let short = false;
  for (const { type, ttl = "5m" } of marks) {
    demand(type === "ephemeral", "cache_control.type: Input should be 'ephemeral'");
    demand(ttl === "5m" || ttl === "1h", "cache_control.ttl: Input should be '5m' or '1h'");
    demand(
      !short || ttl === "5m",
      "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block",
    );
    short = ttl === "5m";
  }
}

/** The limits are from "Vision" in the docs, and the wording is reported. */
function checkImageLimits(parts: Part[], model: Model): void {
  const images = parts.flatMap(({ block, path }) =>
    [block, ...listed(block.content)]
      .filter(({ type }) => type === "image")
      .map(({ source }) => ({
        data: String(fieldsOf(source).data),
        path: `${path}.image.source.base64`,
      })),
  );
  const most = model.window > 200_000 ? 600 : 100;
  demand(images.length <= most, `Too many images and documents: ${images.length} > ${most}`);
  const [side, when] = images.length > 20 ? [2000, " for many-image requests"] : [8000, ""];
  for (const { data, path } of images) {
    demand(
      data.length <= IMAGE_BYTES_MAX,
      `${path}: image exceeds 5 MB maximum: ${data.length} bytes > ${IMAGE_BYTES_MAX} bytes`,
    );
    demand(
      longerSide(data) <= side,
      `${path}.data: At least one of the image dimensions exceed max allowed size${when}: ${side} pixels`,
    );
  }
}

/** With a budget, the turn in progress must have begun with thinking. Reported. */
function checkTurnBeganThinking(turns: Fields[]): void {
  const holds = (turn: Fields, type: string) => blocksOf(turn.content)[0]?.type === type;
  const asked = turns.map((turn) => turn.role === "user" && !holds(turn, "tool_result"));
  const index = asked.lastIndexOf(true) + 1;
  const first = turns[index];
  demand(
    !first || holds(first, "thinking"),
    `messages.${index}.content.0.type: Expected \`thinking\` or \`redacted_thinking\`, but found ` +
      `\`${blocksOf(first?.content)[0]?.type}\`. When \`thinking\` is enabled, a final ` +
      "`assistant` message must start with a thinking block",
  );
}

function checkThinking(request: Request): void {
  const { body, model } = request;
  const thinking = asObject(body.thinking, "thinking");
  const { type, display = "omitted", budget_tokens: budget } = thinking;
  demand(
    (model?.thinking ?? ["adaptive", "enabled", "disabled"]).includes(String(type)),
    `"thinking.type.${type}" is not supported for this model.`,
  );
  const fields = [
    ...(type === "enabled" ? ["budget_tokens"] : []),
    ...(type === "disabled" ? [] : ["display"]),
    ...(type !== "disabled" && hasBeta(request, BINDING_BETA) ? ["block_binding"] : []),
  ];
  allowOnly(thinking, ["type", ...fields], `thinking.${type}`);
  const beta = DISPLAYS[String(display)];
  demand(beta !== undefined && hasBeta(request, beta), "thinking.display: not a valid value");
  if (type === "enabled") {
    demand(Number(budget) >= 1024, "thinking.enabled.budget_tokens: must be at least 1024");
    demand(
      Number(budget) < Number(body.max_tokens),
      "`max_tokens` must be greater than `thinking.budget_tokens`.",
    );
    checkTurnBeganThinking(listed(body.messages));
  }
}

function checkModel({ body }: Request, model: Model): void {
  const { effort } = fieldsOf(body.output_config);
  demand(
    Number(body.max_tokens) <= model.output,
    `max_tokens: ${body.max_tokens} > ${model.output}, which is the maximum for ${body.model}`,
  );
  demand(
    effort === undefined || model.efforts.includes(String(effort)),
    `output_config.effort: This model does not support the effort '${effort}'.`,
  );
  // Claude Sonnet 5.6's migration guide has the rule for every model after 4.5.
  demand(
    listed(body.messages).at(-1)?.role === "user" || !model.thinking?.includes("adaptive"),
    "This model does not support assistant message prefill. The conversation must end with a user message.",
  );
  checkImageLimits(partsOf(body), model);
}

export function validate(request: Request): void {
  const { body, model } = request;
  allowOnly(body, REQUEST_FIELDS, "body");
  demand(asString(body.model, "model"), "model: must not be empty");
  const limit = body.max_tokens;
  demand(Number.isInteger(limit) && Number(limit) > 0, "max_tokens: must be a positive integer");
  if (body.system) {
    readBlocks(body.system, "system", "system");
  }
  const turns = asObjects(body.messages, "messages");
  const messages = turns.map(({ role, content }, index) => {
    demand(role === "user" || role === "assistant", `messages.${index}.role: unexpected role`);
    return readBlocks(content, role, `messages.${index}.content`);
  });
  checkPairing(messages);
  demand(turns[0]?.role === "user", "messages: the first must be from the user");
  checkTools(asObjects(body.tools ?? [], "tools"));
  checkCacheMarks(body);
  // Every Claude reads images. This is Ollama's wording on the same API: ollama/ollama #17301.
  demand(!hasUnreadableImage(request), "this model does not support image input");
  if (body.thinking) {
    checkThinking(request);
  }
  if (model) {
    checkModel(request, model);
  }
  if (replayThinking(request).dropped.some(({ reason }) => reason === "prefix_binding_mismatch")) {
    request.degraded.push("thinking was dropped, since what came before it had changed");
  }
}
