// How Anthropic's Messages API answers.
import { demand, type Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import { signThinking, validate } from "./anthropic_rules";
import { argumentText, type Dialect, nextId, pieces, type Reply } from "./dialect";

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const STOP_REASONS = { length: "max_tokens", refusal: "refusal" };

interface Block {
  start: Fields;
  deltas: Fields[];
}

function frame(type: string, fields: Fields = {}): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}

function deltas(type: string, field: string, text: string): Fields[] {
  return pieces(text).map((piece) => ({ type, [field]: piece }));
}

function* blocks({ thinking, text, calls = [] }: Reply): Generator<Block> {
  if (thinking !== undefined) {
    const seal = { type: "signature_delta", signature: signThinking(thinking) };
    yield {
      start: { type: "thinking", thinking: "", signature: "" },
      deltas: [...deltas("thinking_delta", "thinking", thinking), seal],
    };
  }
  if (text !== undefined) {
    yield { start: { type: "text", text: "" }, deltas: deltas("text_delta", "text", text) };
  }
  for (const call of calls) {
    yield {
      start: { type: "tool_use", id: nextId("toolu_"), name: call.name, input: {} },
      deltas: deltas("input_json_delta", "partial_json", argumentText(call)),
    };
  }
}

function frames(reply: Reply, request: Fields): string[] {
  const message = {
    id: nextId("msg_"),
    type: "message",
    role: "assistant",
    model: request.model,
    content: [],
    stop_reason: null,
    usage: { input_tokens: 100, cache_read_input_tokens: 20, output_tokens: 1 },
  };
  const natural = reply.calls?.length ? "tool_use" : "end_turn";
  return [
    frame("message_start", { message }),
    frame("ping"),
    ...[...blocks(reply)].flatMap((block, index) => [
      frame("content_block_start", { index, content_block: block.start }),
      ...block.deltas.map((delta) => frame("content_block_delta", { index, delta })),
      frame("content_block_stop", { index }),
    ]),
    frame("message_delta", {
      delta: { stop_reason: reply.stop ? STOP_REASONS[reply.stop] : natural },
      usage: { output_tokens: 30 },
    }),
    frame("message_stop"),
  ];
}

export const anthropic: Dialect = {
  name: "anthropic",
  authenticate({ headers }, key) {
    // Older SDKs send the first header, and the current one the second.
    if (headers["x-api-key"] !== key && headers.authorization !== `Bearer ${key}`) {
      throw new Refusal(401, "invalid x-api-key");
    }
    demand(headers["anthropic-version"], "anthropic-version: header is required");
  },
  validate,
  frames,
  errorFrame: frame("error", { error: { type: "overloaded_error", message: "Overloaded" } }),
  errorBody: ({ status, message }) => ({
    type: "error",
    error: { type: ERROR_TYPES[status] ?? "api_error", message },
    request_id: nextId("req_"),
  }),
};
