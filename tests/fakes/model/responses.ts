// How OpenAI's Responses API answers.
import type { Fields } from "../shared/json";
import { argumentText, type Dialect, nextId, pieces, type Reply } from "./dialect";
import { openai } from "./openai";
import { sealReasoning, validate } from "./responses_rules";

const INCOMPLETE_REASONS = { length: "max_output_tokens", refusal: "content_filter" };

const USAGE = {
  input_tokens: 120,
  output_tokens: 30,
  total_tokens: 150,
  input_tokens_details: { cached_tokens: 20 },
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

function* items({ thinking, text, calls = [] }: Reply, model: unknown): Generator<Item> {
  if (thinking) {
    const id = nextId("rs_");
    const part = { type: "summary_text", text: "" };
    yield {
      start: { type: "reasoning", id, summary: [], encrypted_content: "unfinished" },
      events: [
        { type: "response.reasoning_summary_part.added", summary_index: 0, part },
        ...deltas("reasoning_summary_text", thinking, { summary_index: 0 }),
      ],
      end: { summary: [{ ...part, text: thinking }], encrypted_content: sealReasoning(model, id) },
    };
  }
  if (text) {
    const part = { type: "output_text", text: "", annotations: [] };
    yield {
      start: { type: "message", id: nextId("msg_"), role: "assistant", content: [] },
      events: [
        { type: "response.content_part.added", content_index: 0, part },
        ...deltas("output_text", text, { content_index: 0 }),
      ],
      end: { content: [{ ...part, text }] },
    };
  }
  for (const call of calls) {
    const ids = { id: nextId("fc_"), call_id: nextId("call_") };
    yield {
      start: { type: "function_call", ...ids, name: call.name, arguments: "" },
      events: deltas("function_call_arguments", argumentText(call)),
      end: { arguments: argumentText(call) },
    };
  }
}

function frames(reply: Reply, { model }: Fields): string[] {
  const response = { id: nextId("resp_"), object: "response", model, output: [] };
  const events: Fields[] = [{ type: "response.created", response }];
  const output: Fields[] = [];
  for (const { start, events: middle, end } of items(reply, model)) {
    const place = { output_index: output.length };
    const item = { ...start, ...end };
    events.push(
      { type: "response.output_item.added", ...place, item: start },
      ...middle.map((event) => ({ ...event, ...place, item_id: start.id })),
      { type: "response.output_item.done", ...place, item },
    );
    output.push(item);
  }
  const status = reply.stop ? "incomplete" : "completed";
  const details = reply.stop ? { reason: INCOMPLETE_REASONS[reply.stop] } : null;
  events.push({
    type: `response.${status}`,
    response: { ...response, status, output, usage: USAGE, incomplete_details: details },
  });
  return events.map((event, number) => frame({ ...event, sequence_number: number }));
}

export const responses: Dialect = {
  ...openai,
  name: "responses",
  validate,
  frames,
  errorFrame: frame({ type: "error", code: "server_error", message: "The server had an error" }),
};
