// Mistral. Its fields and its model list are from @mistralai/mistralai 2.7.0, and the rules on
// messages from validator.py of mistral-common 1.13.1, as its oldest served models have them. The
// bodies of errors are from those that users have published, such as BerriAI/litellm #17761.
import { demand, type Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import { modelsOf } from "./catalogue";
import { type Dialect, listed, nextId, pieces, type Request } from "./dialect";
import { hasUnreadableImage } from "./images";
import { framesIn, openai, totals, wholeCall } from "./openai";
import { callsOf, checkChat, checkEffort } from "./openai_rules";

const REQUEST_FIELDS = [
  ...["model", "messages", "tools", "tool_choice", "parallel_tool_calls", "stream", "max_tokens"],
  ...["temperature", "top_p", "stop", "random_seed", "metadata", "response_format", "n"],
  ...["presence_penalty", "frequency_penalty", "prediction", "reasoning_effort", "prompt_mode"],
  ...["guardrails", "prompt_cache_key", "service_tier", "safe_prompt"],
];

const MESSAGE_FIELDS: Record<string, string[]> = {
  system: ["role", "content"],
  user: ["role", "content"],
  assistant: ["role", "content", "tool_calls", "prefix"],
  tool: ["role", "content", "tool_call_id", "name"],
};

const ORDER = { type: "invalid_request_message_order", code: "3230" };

function forbidExtra(fields: Fields, names: string[], place: unknown[]): void {
  const extra = Object.keys(fields).find((name) => !names.includes(name));
  if (extra) {
    const loc = ["body", ...place, extra];
    const detail = [{ type: "extra_forbidden", loc, msg: "Extra inputs are not permitted" }];
    throw new Refusal(422, `${loc.join(".")}: extra_forbidden`, { message: { detail } });
  }
}

function checkMessages(messages: Fields[]): void {
  for (const [index, message] of messages.entries()) {
    const { role, content } = message;
    forbidExtra(message, MESSAGE_FIELDS[String(role)] ?? [], ["messages", index, role]);
    const previous = messages[index - 1]?.role;
    const afterTool = previous === "tool" && (role === "user" || role === "system");
    if (afterTool || (previous === "assistant" && role === "system")) {
      throw new Refusal(400, `Unexpected role '${role}' after role '${previous}'`, ORDER);
    }
    demand(
      role !== "assistant" || content || message.tool_calls,
      "Assistant message must have either content or tool_calls, but not none.",
    );
  }
  const last = messages.at(-1);
  if (last?.role === "assistant" && !last.prefix) {
    const expected = "Expected last role User or Tool (or Assistant with prefix)";
    throw new Refusal(400, `${expected} for serving but got assistant`, ORDER);
  }
}

function validate(request: Request): void {
  const { body } = request;
  forbidExtra(body, REQUEST_FIELDS, []);
  checkChat(body);
  checkMessages(listed(body.messages));
  checkEffort(request, body.reasoning_effort, "reasoning_effort");
  for (const { id } of callsOf(body)) {
    demand(
      /^[a-zA-Z0-9]{9}$/.test(String(id)),
      `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`,
    );
  }
  if (hasUnreadableImage(request)) {
    const details = { type: "invalid_request_invalid_args", code: "3051" };
    throw new Refusal(400, "Image input is not enabled for this model", details);
  }
}

const streamed = framesIn({
  thinking: (thinking) =>
    pieces(thinking).map((text) => ({
      content: [{ type: "thinking", thinking: [{ type: "text", text }] }],
    })),
  call: (call, index) => [{ index, ...wholeCall(call, nextId("Mis")) }],
  usageAtFinish: true,
  usage: (usage) => ({ ...totals(usage), prompt_tokens_details: { cached_tokens: usage.read } }),
});

/** The text after thinking begins as a list of parts too. */
function frames(...[reply, request]: Parameters<Dialect["frames"]>): string[] {
  const all = streamed(reply, request);
  const text = /"delta":\{"content":(".*")\},"finish_reason"/;
  const first = reply.thinking ? all.findIndex((frame) => text.test(frame)) : -1;
  const inParts = '"delta":{"content":[{"type":"text","text":$1}]},"finish_reason"';
  return all.map((frame, index) => (index === first ? frame.replace(text, inParts) : frame));
}

export const mistral: Dialect = {
  ...openai,
  provider: "mistral",
  validate,
  overflow({ window }, tokens) {
    const message = `Prompt contains ${tokens} tokens and 0 draft tokens, too large for model with ${window} maximum context length`;
    const details = { type: "invalid_request_prompt_too_long", code: "3059" };
    return tokens > window ? new Refusal(400, message, details) : undefined;
  },
  frames,
  errorBody(refusal) {
    const details = refusal.details as Fields;
    const { message = refusal.message, type = "invalid_request_error", code = null } = details;
    return { object: "error", message, type, param: null, code };
  },
  list: () => ({
    object: "list",
    data: modelsOf("mistral").map(([id, model]) => ({
      id,
      object: "model",
      type: "base",
      owned_by: "mistralai",
      max_context_length: model.window,
      aliases: [],
      capabilities: {
        completion_chat: true,
        function_calling: true,
        reasoning: model.efforts.length > 0,
        vision: model.images,
      },
    })),
  }),
};
