// How Chat Completions answers, at OpenAI and, with a Style of their own, at compatible servers.
import type { Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import { modelsOf } from "./catalogue";
import {
  argumentText,
  callId,
  type Dialect,
  fieldsOf,
  nextId,
  pieces,
  type Reply,
  type Request,
  type ToolCall,
  type Usage,
} from "./dialect";
import { validate } from "./openai_rules";
import { type Caching, cacheAll, usageOf } from "./prompt";

const FINISH_REASONS = { length: "length", refusal: "content_filter" };

/** Where the streams of compatible servers differ. */
export interface Style {
  /** The deltas that carry reasoning. */
  thinking(text: string, request: Request): Fields[];
  /** The entries of `tool_calls` that carry one call, a delta for each. */
  call(call: ToolCall, index: number): Fields[];
  /** The finish reason of a reply with calls. */
  called: string;
  /** The usage comes unasked, on the chunk that has the finish reason. */
  usageAtFinish: boolean;
  usage(usage: Usage, request: Request): Fields;
  caching(request: Request): Caching;
}

export function frame(data: Fields): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

export function wholeCall(call: ToolCall, freshId: string): Fields {
  const named = { name: call.name, arguments: argumentText(call) };
  return { id: callId(call, freshId), type: "function", function: named };
}

export function callInPieces(call: ToolCall, index: number, freshId: string): Fields[] {
  return [
    { index, ...wholeCall({ ...call, arguments: "" }, freshId) },
    ...pieces(argumentText(call)).map((piece) => ({ index, function: { arguments: piece } })),
  ];
}

export function thinkingIn(field: string): Style["thinking"] {
  return (text) => pieces(text).map((piece) => ({ [field]: piece }));
}

export function totals({ input, output }: Usage): Fields {
  return { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
}

export const OPENAI_STYLE: Style = {
  // OpenAI's own models keep their reasoning to themselves.
  thinking: (text, request) =>
    request.model ? [] : thinkingIn("reasoning_content")(text, request),
  call: (call, index) => callInPieces(call, index, nextId("call_")),
  called: "tool_calls",
  usageAtFinish: false,
  usage: (usage) => ({
    ...totals(usage),
    prompt_tokens_details: { cached_tokens: usage.read },
    completion_tokens_details: { reasoning_tokens: usage.reasoning },
  }),
  caching: () => cacheAll,
};

function* deltas(reply: Reply, request: Request, style: Style): Generator<Fields> {
  const { thinking, text = "", calls = [] } = reply;
  yield { role: "assistant", content: "" };
  yield* thinking ? style.thinking(thinking, request) : [];
  yield* pieces(text).map((piece) => ({ content: piece }));
  yield* calls.flatMap(style.call).map((entry) => ({ tool_calls: [entry] }));
}

export function framesIn(differences: Partial<Style>): Dialect["frames"] {
  const style = { ...OPENAI_STYLE, ...differences };
  return (reply, request) => {
    const common = {
      id: nextId("chatcmpl-"),
      object: "chat.completion.chunk",
      created: Math.floor(Date.now() / 1000),
      model: request.body.model,
    };
    const choice = (delta: Fields, finish: string | null, usage?: Fields): string =>
      frame({ ...common, choices: [{ index: 0, delta, finish_reason: finish }], usage });
    const natural = reply.calls?.length ? style.called : "stop";
    const reason = reply.finish ?? (reply.stop ? FINISH_REASONS[reply.stop] : natural);
    const counts = usageOf(reply, request, style.caching(request));
    const usage = reply.untidy === "no-usage" ? undefined : style.usage(counts, request);
    const apart = !style.usageAtFinish && fieldsOf(request.body.stream_options).include_usage;
    return [
      ...[...deltas(reply, request, style)].map((delta) => choice(delta, null)),
      choice(
        {},
        reply.untidy === "no-finish" ? null : reason,
        style.usageAtFinish ? usage : undefined,
      ),
      ...(usage && apart ? [frame({ ...common, choices: [], usage })] : []),
      "data: [DONE]\n\n",
    ];
  };
}

function errorType(status: number): string {
  if (status === 429) {
    return "requests";
  }
  return status < 500 ? "invalid_request_error" : "server_error";
}

/** The tokens that a request keeps for its reply, which some servers count against the window. */
export function reserved({ body }: Request): number {
  return Number(body.max_completion_tokens ?? body.max_tokens ?? 0);
}

export function plainList(owner: string, ids: string[]): object {
  const data = ids.map((id) => ({ id, object: "model", created: 0, owned_by: owner }));
  return { object: "list", data };
}

export function idsOf(provider: string): string[] {
  return modelsOf(provider).map(([id]) => id);
}

export const openai: Dialect = {
  name: "openai",
  provider: "openai",
  authenticate({ headers: { authorization = "" } }, key) {
    if (authorization !== `Bearer ${key}`) {
      // Some servers do repeat the whole key.
      throw new Refusal(401, `Incorrect API key provided: ${authorization.replace("Bearer ", "")}`);
    }
  },
  validate,
  overflow({ window }, tokens) {
    const message =
      `Input tokens exceed the configured limit of ${window} tokens. Your messages resulted in ` +
      `${tokens} tokens. Please reduce the length of the messages.`;
    const details = { param: "messages", code: "context_length_exceeded" };
    return tokens > window ? new Refusal(400, message, details) : undefined;
  },
  unknownModel: (id) =>
    new Refusal(404, `The model \`${id}\` does not exist or you do not have access to it.`, {
      code: "model_not_found",
    }),
  frames: framesIn({}),
  errorFrame: frame({ error: { type: "server_error", message: "The server had an error" } }),
  errorBody({ status, message, details }) {
    const { param = null, code = null } = details as Fields;
    return { error: { message, type: errorType(status), param, code } };
  },
  list: () => plainList("openai", ["stand-in", ...idsOf("openai")]),
};
