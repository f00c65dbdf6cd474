// How OpenAI's Responses API answers.
import type { Fields } from "../shared/json";
import { Refusal } from "../shared/server";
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
import { openai } from "./openai";
import { cacheAll, usageOf } from "./prompt";
import { phaseAfter, reasoningBefore, sealReasoning, validate } from "./responses_rules";

const INCOMPLETE_REASONS = { length: "max_output_tokens", refusal: "content_filter" };

const TOO_LONG = {
  type: "invalid_request_error",
  code: "context_length_exceeded",
  message:
    "Your input exceeds the context window of this model. Please adjust your input and try again.",
  param: "input",
};

/** An item as it begins, the events that fill it, and what it has in the end. */
interface Item {
  start: Fields;
  events: Fields[];
  end: Fields;
}

function frame(data: Fields): string {
  return `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
}

function deltas(kind: string, text: string, place: Fields = {}): Fields[] {
  return pieces(text).map((delta) => ({ type: `response.${kind}.delta`, delta, ...place }));
}

function reasons({ body, model }: Request): boolean {
  const { effort = model?.reasons === false ? "none" : "medium" } = fieldsOf(body.reasoning);
  return effort !== "none" && model?.efforts.length !== 0;
}

/** A real model sends the summary and the encrypted reasoning only if each is asked for. */
function reasoningItem(thinking: string, { body, model }: Request): Item {
  const id = nextId("rs_");
  const part = { type: "summary_text", text: "" };
  const summarized = !model || fieldsOf(body.reasoning).summary;
  const sealed = !model || String(body.include).includes("reasoning.encrypted_content");
  const events = [
    { type: "response.reasoning_summary_part.added", summary_index: 0, part },
    ...deltas("reasoning_summary_text", thinking, { summary_index: 0 }),
  ];
  return {
    start: { type: "reasoning", id, summary: [], encrypted_content: "unfinished" },
    events: summarized ? events : [],
    end: {
      summary: summarized ? [{ ...part, text: thinking }] : [],
      encrypted_content: sealed ? sealReasoning(body.model, id) : null,
    },
  };
}

function* items({ thinking, text, calls = [] }: Reply, request: Request): Generator<Item> {
  if (thinking && reasons(request)) {
    yield reasoningItem(thinking, request);
  }
  if (text) {
    const part = { type: "output_text", text: "", annotations: [] };
    const phase = request.model && (calls.length ? "commentary" : "final_answer");
    yield {
      start: { type: "message", id: nextId("msg_"), role: "assistant", content: [], phase },
      events: [
        { type: "response.content_part.added", content_index: 0, part },
        ...deltas("output_text", text, { content_index: 0 }),
      ],
      end: { content: [{ ...part, text }] },
    };
  }
  for (const call of calls) {
    const ids = { id: nextId("fc_"), call_id: callId(call, nextId("call_")) };
    const tools = Array.isArray(request.body.tools) ? request.body.tools.map(fieldsOf) : [];
    if (tools.some(({ type, name }) => type === "custom" && name === call.name)) {
      const input = String(fieldsOf(call.arguments).input);
      yield {
        start: { type: "custom_tool_call", ...ids, name: call.name, input: "" },
        events: deltas("custom_tool_call_input", input),
        end: { input },
      };
      continue;
    }
    yield {
      start: { type: "function_call", ...ids, name: call.name, arguments: "" },
      events: deltas("function_call_arguments", argumentText(call)),
      end: { arguments: argumentText(call) },
    };
  }
}

/** ResponseUsage in the openai package. */
function usage(reply: Reply, request: Request): Fields {
  const { input, read, written, output, reasoning } = usageOf(reply, request, cacheAll);
  return {
    input_tokens: input,
    output_tokens: output,
    total_tokens: input + output,
    input_tokens_details: { cached_tokens: read, cache_write_tokens: written },
    output_tokens_details: { reasoning_tokens: reasoning },
  };
}

function remember([first, ...rest]: Fields[]): void {
  for (const item of first?.type === "reasoning" ? rest : []) {
    reasoningBefore.set(item.id, String(first?.id));
    if (item.phase) {
      phaseAfter.set(first?.id, String(item.phase));
    }
  }
}

function numbered(events: Fields[]): string[] {
  return events.map((event, number) => frame({ ...event, sequence_number: number }));
}

/** A failure after the status 200, with the events of the AI SDK's recording of one. */
function failure(error: Fields): string[] {
  const response = { id: nextId("resp_"), object: "response", created_at: 0, output: [] };
  return numbered([
    { type: "response.created", response },
    { type: "error", error },
    { type: "response.failed", response: { ...response, status: "failed", error } },
  ]);
}

function frames(reply: Reply, request: Request): string[] {
  const { model } = request.body;
  const response = { id: nextId("resp_"), object: "response", created_at: 0, model, output: [] };
  const events: Fields[] = [{ type: "response.created", response }];
  const output: Fields[] = [];
  for (const { start, events: middle, end } of items(reply, request)) {
    const place = { output_index: output.length };
    const item = { ...start, ...end, status: "completed" };
    events.push(
      { type: "response.output_item.added", ...place, item: start },
      ...middle.map((event) => ({ ...event, ...place, item_id: start.id })),
      { type: "response.output_item.done", ...place, item },
    );
    output.push(item);
  }
  if (request.model) {
    remember(output);
  }
  const reason = reply.finish ?? (reply.stop && INCOMPLETE_REASONS[reply.stop]);
  const status = reason ? "incomplete" : "completed";
  const end = {
    status,
    output,
    usage: reply.untidy === "no-usage" ? null : usage(reply, request),
    incomplete_details: reason ? { reason } : null,
  };
  return numbered([...events, { type: `response.${status}`, response: { ...response, ...end } }]);
}

export const responses: Dialect = {
  ...openai,
  name: "responses",
  validate,
  overflow({ model, window }, tokens) {
    if (tokens <= window) {
      return undefined;
    }
    return model ? failure(TOO_LONG) : new Refusal(400, TOO_LONG.message, TOO_LONG);
  },
  frames,
  errorFrame: frame({ type: "error", code: "server_error", message: "The server had an error" }),
};
