// What OpenAI's Responses API refuses, when it stores nothing. The fields are those of the openai
// package, 7.83.0. The wording is from errors that users have published.
import { createHmac, randomBytes } from "node:crypto";
import { allowOnly, asObject, asObjects, asString, demand, type Fields } from "../shared/json";
import { fieldsOf, type Request } from "./dialect";
import { checkImageUrl } from "./images";
import { checkEffort, checkLength, checkOpenAi } from "./openai_rules";

const SEALING_KEY = randomBytes(32);
const FUNCTION_NAME = /^[\w-]{1,64}$/;
const REQUEST_FIELDS = [
  ...["model", "input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "stream"],
  ...["store", "include", "reasoning", "max_output_tokens", "text", "truncation", "service_tier"],
  ...["prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "metadata", "user"],
  ...["safety_identifier", "temperature", "top_p"],
];

/** For each item that a real model sent after reasoning, the id of that reasoning. */
export const reasoningBefore = new Map<unknown, string>();
/** For each such reasoning, the phase of the message that followed it. */
export const phaseAfter = new Map<unknown, string>();

export function sealReasoning(model: unknown, id: unknown): string {
  return createHmac("sha256", SEALING_KEY).update(`${model} ${id}`).digest("base64");
}

function checkContent(content: unknown, textType: string, path: string): void {
  for (const part of typeof content === "string" ? [] : asObjects(content, path)) {
    if (part.type === "input_image") {
      checkImageUrl(part.image_url, `${path}.image_url`);
    } else {
      demand(part.type === textType, `${path}.type: must be ${textType}`);
      asString(part.text, `${path}.text`);
    }
  }
}

function checkItems(items: Fields[], model: unknown): void {
  const open = new Map<unknown, string>();
  for (const [index, item] of items.entries()) {
    const path = `input.${index}`;
    const next = items[index + 1];
    if (item.type === "reasoning") {
      asObjects(item.summary, `${path}.summary`);
      demand(item.encrypted_content === sealReasoning(model, item.id), `${path}: not verified`);
      demand(next && next.role !== "user", `${path}: reasoning without its following item`);
    } else if (item.type === "function_call" || item.type === "custom_tool_call") {
      demand(FUNCTION_NAME.test(asString(item.name, `${path}.name`)), `${path}.name: bad name`);
      const text = item.type === "function_call" ? "arguments" : "input";
      asString(item[text], `${path}.${text}`);
      demand(asString(item.call_id, `${path}.call_id`), `${path}.call_id: empty string`);
      checkLength(item.call_id, 64, `input[${index}].call_id`);
      demand(!open.has(item.call_id), `${path}: duplicate call_id`);
      open.set(item.call_id, `${item.type}_output`);
    } else if (item.type === "function_call_output" || item.type === "custom_tool_call_output") {
      demand(open.get(item.call_id) === item.type, `${path}: no tool call found for this output`);
      open.delete(item.call_id);
      checkContent(item.output, "input_text", `${path}.output`);
    } else {
      demand(item.role === "user" || item.role === "assistant", `${path}.role: unexpected role`);
      checkContent(item.content, item.role === "user" ? "input_text" : "output_text", path);
    }
  }
  demand(open.size === 0, "no tool output found for a function call");
}

function checkReplay(items: Fields[], { degraded }: Request): void {
  const ids = new Set(items.map((item) => item.id));
  for (const [index, item] of items.entries()) {
    const reasoning = reasoningBefore.get(item.id);
    demand(
      !reasoning || ids.has(reasoning),
      `Item '${item.id}' of type '${item.type}' was provided without its required 'reasoning' item: '${reasoning}'.`,
    );
    // "Dropping the phase can degrade performance", says EasyInputMessage in the openai package.
    const phase = phaseAfter.get(items[index - 1]?.id);
    if (phase && item.role === "assistant" && item.phase !== phase) {
      degraded.push(`input.${index}: the message has lost its phase`);
    }
  }
}

/** CustomTool in the openai package. */
function checkCustomTool(tool: Fields): void {
  allowOnly(tool, ["type", "name", "description", "format"], "tools");
  const { type, syntax, definition } = asObject(tool.format, "tools.format");
  demand(type === "grammar", "tools.format.type: must be grammar");
  demand(syntax === "lark" || syntax === "regex", "tools.format.syntax: must be lark or regex");
  asString(definition, "tools.format.definition");
}

export function validate(request: Request): void {
  const { body } = request;
  allowOnly(body, REQUEST_FIELDS, "body");
  demand(asString(body.model, "model"), "model: must not be empty");
  demand(body.store === false, "store: the stand-in stores nothing");
  const items = asObjects(body.input, "input");
  checkItems(items, body.model);
  checkReplay(items, request);
  for (const tool of asObjects(body.tools ?? [], "tools")) {
    demand(FUNCTION_NAME.test(asString(tool.name, "tools.name")), "tools.name: bad name");
    if (tool.type === "custom") {
      checkCustomTool(tool);
      continue;
    }
    demand(tool.type === "function", "tools.type: must be function or custom");
    const schema = asObject(tool.parameters, "tools.parameters");
    demand(schema.type === "object", "tools.parameters.type: must be object");
  }
  checkOpenAi(request, body.max_output_tokens);
  checkEffort(request, fieldsOf(body.reasoning).effort, "reasoning.effort");
}
