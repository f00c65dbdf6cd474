// What OpenAI's Chat Completions API refuses.
import { asObject, asObjects, asString, demand, type Fields } from "../shared/json";
import { checkImageUrl } from "./images";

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
    return asString(call.id, `${path}.id`);
  });
}

function checkParts(message: Fields, path: string): void {
  for (const part of asObjects(message.content, path)) {
    if (part.type === "image_url") {
      demand(message.role === "user", `${path}: images are only allowed for the role user`);
      checkImageUrl(asObject(part.image_url, `${path}.image_url`).url, `${path}.image_url.url`);
    } else {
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
    }
  }
  demand(open.size === 0, unanswered);
}

export function validate(request: Fields): void {
  demand(asString(request.model, "model"), "model: must not be empty");
  const messages = asObjects(request.messages, "messages");
  demand(messages.length, "messages: must not be empty");
  checkMessages(messages);
  for (const tool of asObjects(request.tools ?? [], "tools")) {
    const schema = asObject(readFunction(tool, "tools").parameters, "tools.function.parameters");
    demand(schema.type === "object", "tools.function.parameters.type: must be object");
  }
}
