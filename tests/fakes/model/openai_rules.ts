// What Chat Completions refuses: everywhere, and then at OpenAI itself. The fields are those of the
// openai package, 7.83.0. The wording is from errors that users have published.
import { allowOnly, asObject, asObjects, asString, demand, type Fields } from "../shared/json";
import { fieldsOf, listed, type Request } from "./dialect";
import { checkImageUrl, hasUnreadableImage } from "./images";

const REQUEST_FIELDS = [
  ...["model", "messages", "tools", "tool_choice", "parallel_tool_calls", "stream"],
  ...["stream_options", "max_tokens", "max_completion_tokens", "reasoning_effort", "verbosity"],
  ...["prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "service_tier"],
  ...["store", "metadata", "user", "safety_identifier", "temperature", "top_p", "seed", "stop"],
];

const FUNCTION_NAME = /^[\w-]+$/;
const ROLES: unknown[] = ["system", "developer", "user", "assistant", "tool"];

function readFunction(holder: Fields, path: string): Fields {
  demand(holder.type === "function", `${path}.type: must be function`);
  const fields = asObject(holder.function, `${path}.function`);
  const name = asString(fields.name, `${path}.function.name`);
  demand(FUNCTION_NAME.test(name), `${path}.function.name: does not match ${FUNCTION_NAME}`);
  return fields;
}

function readCallIds(message: Fields, path: string): string[] {
  if (message.tool_calls === undefined) {
    return [];
  }
  const calls = asObjects(message.tool_calls, path);
  demand(message.role === "assistant" && calls.length, `${path}: empty, or not the assistant's`);
  return calls.map((call) => {
    asString(readFunction(call, path).arguments, `${path}.function.arguments`);
    demand(call.id, `${path}.id: must not be empty`);
    return asString(call.id, `${path}.id`);
  });
}

function checkParts(message: Fields, path: string): void {
  for (const part of asObjects(message.content, path)) {
    if (part.type === "image_url") {
      demand(message.role === "user", `${path}: images are only allowed for the role user`);
      checkImageUrl(asObject(part.image_url, `${path}.image_url`).url, `${path}.image_url.url`);
    } else if (part.type !== "thinking") {
      asString(part.text, `${path}.text`);
    }
  }
}

function checkMessages(messages: Fields[]): void {
  const unanswered = "an assistant message with tool_calls must be followed by tool messages";
  let open = new Set<unknown>();
  for (const [index, message] of messages.entries()) {
    const path = `messages.${index}`;
    demand(ROLES.includes(message.role), `${path}.role: unexpected role`);
    const ids = readCallIds(message, `${path}.tool_calls`);
    if (Array.isArray(message.content)) {
      checkParts(message, `${path}.content`);
    } else if (ids.length === 0) {
      asString(message.content, `${path}.content`);
    }
    if (message.role === "tool") {
      demand(open.delete(message.tool_call_id), `${path}: unexpected tool_call_id`);
    } else {
      demand(open.size === 0, `${path}: ${unanswered}`);
      open = new Set(ids);
      demand(open.size === ids.length, `${path}: duplicate tool call id`);
    }
  }
  demand(open.size === 0, unanswered);
}

/** What every server of this API demands. */
export function checkChat(body: Fields): void {
  demand(asString(body.model, "model"), "model: must not be empty");
  const messages = asObjects(body.messages, "messages");
  demand(messages.length, "messages: must not be empty");
  checkMessages(messages);
  for (const tool of asObjects(body.tools ?? [], "tools")) {
    const schema = asObject(readFunction(tool, "tools").parameters, "tools.function.parameters");
    demand(schema.type === "object", "tools.function.parameters.type: must be object");
  }
}

export function callsOf(body: Fields): Fields[] {
  return listed(body.messages).flatMap((message) => listed(message.tool_calls));
}

export function functionsOf(body: Fields): Fields[] {
  return listed(body.tools).map((tool) => fieldsOf(tool.function ?? tool));
}

export function checkLength(value: unknown, most: number, path: string): void {
  const { length } = String(value ?? "");
  demand(
    length <= most,
    `Invalid '${path}': string too long. Expected a string with maximum length ${most}, ` +
      `but got a string with length ${length} instead.`,
  );
}

export function checkEffort({ model }: Request, effort: unknown, path: string): void {
  if (!model || effort === undefined) {
    return;
  }
  demand(
    model.efforts.length,
    `Unsupported parameter: '${path}' is not supported with this model.`,
  );
  demand(
    model.efforts.includes(String(effort)),
    `Unsupported value: '${path}' does not support '${effort}' with this model. ` +
      `Supported values are: '${model.efforts.join("', '")}'.`,
  );
}

/** What OpenAI demands in both of its APIs. */
export function checkOpenAi(request: Request, outputLimit: unknown): void {
  const { body, model } = request;
  checkLength(body.prompt_cache_key, 64, "prompt_cache_key");
  demand(
    !hasUnreadableImage(request),
    "Invalid content type. image_url is only supported by certain models.",
  );
  if (!model) {
    return;
  }
  demand(Number(outputLimit ?? 0) <= model.output, `max_tokens is too large: ${outputLimit}`);
  // @ai-sdk/openai's catalogue has `promptCacheRetention: false` for these.
  demand(
    !body.prompt_cache_retention || !String(body.model).startsWith("gpt-6"),
    "Unsupported parameter: 'prompt_cache_retention' is not supported with this model.",
  );
  for (const [index, { name, parameters }] of functionsOf(body).entries()) {
    checkLength(name, 64, `tools[${index}].name`);
    demand(
      ["oneOf", "anyOf", "allOf", "enum", "const", "not"].every(
        (key) => !fieldsOf(parameters)[key],
      ),
      `Invalid schema for function '${name}': schema must have type 'object' and not have ` +
        "'oneOf'/'anyOf'/'allOf'/'enum'/'const'/'not' at the top level.",
    );
  }
}

export function validate(request: Request): void {
  const { body, model } = request;
  checkChat(body);
  checkOpenAi(request, body.max_completion_tokens ?? body.max_tokens);
  if (!model) {
    return;
  }
  allowOnly(body, REQUEST_FIELDS, "body");
  checkEffort(request, body.reasoning_effort, "reasoning_effort");
  for (const call of callsOf(body)) {
    checkLength(call.id, 40, "messages.tool_calls.id");
  }
  demand(
    body.max_tokens === undefined || model.efforts.length === 0,
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
  );
  // `chatFunctionToolsWithReasoning` in @ai-sdk/openai, false from GPT-5.4 on, where "xhigh" came.
  // The wording is from BerriAI/litellm #34569.
  const { reasoning_effort: effort = model.reasons ? "medium" : "none" } = body;
  demand(
    !body.tools || effort === "none" || !model.efforts.includes("xhigh"),
    `Function tools with reasoning_effort are not supported for ${body.model} in ` +
      "/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
  );
}
