// How Anthropic's Messages API answers.
import { demand, type Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import { BINDING_BETA, hasBeta, validate } from "./anthropic_rules";
import { type Model, modelsOf } from "./catalogue";
import {
  argumentText,
  callId,
  type Dialect,
  fieldsOf,
  nextId,
  pieces,
  type Reply,
  type Request,
} from "./dialect";
import { cacheAtMarks, usageOf } from "./prompt";
import { replayThinking, signThinking } from "./thinking";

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

/** The thinking text that a client gets, or undefined if the model does not think. */
function shownThinking({ thinking }: Reply, { body, model }: Request): string | undefined {
  if (!model || thinking === undefined) {
    return thinking;
  }
  // The models that take no budget omit the text unless it is asked for.
  const usual = model.thinking?.includes("enabled") ? "summarized" : "omitted";
  const { type = model.reasons ? "adaptive" : "disabled", display = usual } = fieldsOf(
    body.thinking,
  );
  if (type === "disabled") {
    return undefined;
  }
  return display === "summarized" ? thinking : "";
}

function* blocks(reply: Reply, request: Request): Generator<Block> {
  const { text, calls = [] } = reply;
  const thinking = shownThinking(reply, request);
  if (thinking !== undefined) {
    const seal = { type: "signature_delta", signature: signThinking(thinking, request) };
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
      start: { type: "tool_use", id: callId(call, nextId("toolu_")), name: call.name, input: {} },
      deltas: deltas("input_json_delta", "partial_json", argumentText(call)),
    };
  }
}

function frames(reply: Reply, request: Request): string[] {
  const { input, read, written, writtenLong, output } = usageOf(reply, request, cacheAtMarks);
  const usage = {
    input_tokens: input - read - written,
    cache_read_input_tokens: read,
    cache_creation_input_tokens: written,
    cache_creation: {
      ephemeral_5m_input_tokens: written - writtenLong,
      ephemeral_1h_input_tokens: writtenLong,
    },
    output_tokens: 1,
  };
  const counted = reply.untidy !== "no-usage";
  const message = {
    id: nextId("msg_"),
    type: "message",
    role: "assistant",
    model: request.body.model,
    content: [],
    stop_reason: null,
    usage: counted ? usage : undefined,
    input_transformations: hasBeta(request, BINDING_BETA)
      ? replayThinking(request).dropped
      : undefined,
  };
  const natural = reply.calls?.length ? "tool_use" : "end_turn";
  const reason = reply.finish ?? (reply.stop ? STOP_REASONS[reply.stop] : natural);
  return [
    frame("message_start", { message }),
    frame("ping"),
    ...[...blocks(reply, request)].flatMap((block, index) => [
      frame("content_block_start", { index, content_block: block.start }),
      ...block.deltas.map((delta) => frame("content_block_delta", { index, delta })),
      frame("content_block_stop", { index }),
    ]),
    frame("message_delta", {
      delta: { stop_reason: reply.untidy === "no-finish" ? null : reason },
      usage: counted ? { output_tokens: output } : undefined,
    }),
    frame("message_stop"),
  ];
}

/** ModelInfo in @anthropic-ai/sdk. */
export function modelInfo(id: string, model?: Model): Fields {
  const support = (all: string[], some: string[] = []) =>
    Object.fromEntries(all.map((name) => [name, { supported: some.includes(name) }]));
  const capabilities = model && {
    image_input: { supported: model.images },
    effort: {
      supported: model.efforts.length > 0,
      ...support(["low", "medium", "high", "xhigh", "max"], model.efforts),
    },
    thinking: {
      supported: Boolean(model.thinking),
      types: support(["adaptive", "between_tools", "disabled", "enabled"], model.thinking),
    },
  };
  return {
    type: "model",
    id,
    display_name: id,
    created_at: "2026-01-01T00:00:00Z",
    max_input_tokens: model?.window ?? null,
    max_tokens: model?.output ?? null,
    capabilities: capabilities ?? null,
  };
}

export const anthropic: Dialect = {
  name: "anthropic",
  provider: "anthropic",
  authenticate({ headers }, key) {
    // Older SDKs send the first header, and the current one the second.
    if (headers["x-api-key"] !== key && headers.authorization !== `Bearer ${key}`) {
      throw new Refusal(401, "invalid x-api-key");
    }
    demand(headers["anthropic-version"], "anthropic-version: header is required");
  },
  validate,
  overflow: ({ window }, tokens) =>
    tokens > window
      ? new Refusal(400, `prompt is too long: ${tokens} tokens > ${window} maximum`)
      : undefined,
  unknownModel: (id) => new Refusal(404, `model: ${id}`),
  list() {
    const data = [modelInfo("stand-in"), ...modelsOf("anthropic").map((it) => modelInfo(...it))];
    return { data, has_more: false, first_id: data[0]?.id, last_id: data.at(-1)?.id };
  },
  frames,
  errorFrame: frame("error", { error: { type: "overloaded_error", message: "Overloaded" } }),
  errorBody: ({ status, message }) => ({
    type: "error",
    error: { type: ERROR_TYPES[status] ?? "api_error", message },
    request_id: nextId("req_"),
  }),
};
