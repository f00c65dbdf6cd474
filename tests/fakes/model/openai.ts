// How OpenAI's Chat Completions API answers.
import type { Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import { argumentText, type Dialect, nextId, pieces, type Reply } from "./dialect";
import { validate } from "./openai_rules";

const FINISH_REASONS = { length: "length", refusal: "content_filter" };

const USAGE = {
  prompt_tokens: 120,
  completion_tokens: 30,
  total_tokens: 150,
  prompt_tokens_details: { cached_tokens: 20 },
};

function frame(data: Fields): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

function* deltas({ thinking = "", text = "", calls = [] }: Reply): Generator<Fields> {
  yield { role: "assistant", content: "" };
  // OpenAI keeps its reasoning to itself; this is how compatible servers send theirs.
  yield* pieces(thinking).map((piece) => ({ reasoning_content: piece }));
  yield* pieces(text).map((piece) => ({ content: piece }));
  for (const [index, call] of calls.entries()) {
    const named = { name: call.name, arguments: "" };
    yield { tool_calls: [{ index, id: nextId("call_"), type: "function", function: named }] };
    for (const piece of pieces(argumentText(call))) {
      yield { tool_calls: [{ index, function: { arguments: piece } }] };
    }
  }
}

function frames(reply: Reply, request: Fields): string[] {
  const common = {
    id: nextId("chatcmpl-"),
    object: "chat.completion.chunk",
    created: Math.floor(Date.now() / 1000),
    model: request.model,
  };
  const choice = (delta: Fields, finish: string | null): string =>
    frame({ ...common, choices: [{ index: 0, delta, finish_reason: finish }] });
  const natural = reply.calls?.length ? "tool_calls" : "stop";
  const counted = (request.stream_options as Fields | undefined)?.include_usage;
  return [
    ...[...deltas(reply)].map((delta) => choice(delta, null)),
    choice({}, reply.stop ? FINISH_REASONS[reply.stop] : natural),
    ...(counted ? [frame({ ...common, choices: [], usage: USAGE })] : []),
    "data: [DONE]\n\n",
  ];
}

function errorType(status: number): string {
  if (status === 429) {
    return "requests";
  }
  return status < 500 ? "invalid_request_error" : "server_error";
}

export const openai: Dialect = {
  name: "openai",
  authenticate({ headers: { authorization = "" } }, key) {
    if (authorization !== `Bearer ${key}`) {
      // Some servers do repeat the whole key.
      throw new Refusal(401, `Incorrect API key provided: ${authorization.replace("Bearer ", "")}`);
    }
  },
  validate,
  frames,
  errorFrame: frame({ error: { type: "server_error", message: "The server had an error" } }),
  errorBody: ({ status, message }) => ({
    error: { message, type: errorType(status), param: null, code: null },
  }),
};
