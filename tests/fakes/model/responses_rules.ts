// What OpenAI's Responses API refuses, when it stores nothing.
import { createHmac, randomBytes } from "node:crypto";
import { allowOnly, asObject, asObjects, asString, demand, type Fields } from "../shared/json";
import { checkImageUrl } from "./images";

const SEALING_KEY = randomBytes(32);
const FUNCTION_NAME = /^[\w-]{1,64}$/;
const REQUEST_FIELDS = ["model", "input", "instructions", "tools", "stream", "store", "include"];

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
  const open = new Set<unknown>();
  for (const [index, item] of items.entries()) {
    const path = `input.${index}`;
    const next = items[index + 1];
    if (item.type === "reasoning") {
      asObjects(item.summary, `${path}.summary`);
      demand(item.encrypted_content === sealReasoning(model, item.id), `${path}: not verified`);
      demand(next && next.role !== "user", `${path}: reasoning without its following item`);
    } else if (item.type === "function_call") {
      demand(FUNCTION_NAME.test(asString(item.name, `${path}.name`)), `${path}.name: bad name`);
      asString(item.arguments, `${path}.arguments`);
      open.add(asString(item.call_id, `${path}.call_id`));
    } else if (item.type === "function_call_output") {
      demand(open.delete(item.call_id), `${path}: no tool call found for this output`);
      checkContent(item.output, "input_text", `${path}.output`);
    } else {
      demand(item.role === "user" || item.role === "assistant", `${path}.role: unexpected role`);
      checkContent(item.content, item.role === "user" ? "input_text" : "output_text", path);
    }
  }
  demand(open.size === 0, "no tool output found for a function call");
}

export function validate(request: Fields): void {
  allowOnly(request, REQUEST_FIELDS, "body");
  demand(asString(request.model, "model"), "model: must not be empty");
  demand(request.store === false, "store: the stand-in stores nothing");
  checkItems(asObjects(request.input, "input"), request.model);
  for (const tool of asObjects(request.tools ?? [], "tools")) {
    demand(tool.type === "function", "tools.type: must be function");
    demand(FUNCTION_NAME.test(asString(tool.name, "tools.name")), "tools.name: bad name");
    const schema = asObject(tool.parameters, "tools.parameters");
    demand(schema.type === "object", "tools.parameters.type: must be object");
  }
}
