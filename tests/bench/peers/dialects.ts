// The shortest streamed replies that agents take, in each provider's dialect.

/** A tool's name, and its arguments or the text of a custom tool. */
export type Call = [tool: string, input: object | string];
/** Returns the events of a reply that makes the call, or that says "Done" if there is none. */
export type Dialect = (id: string, call?: Call) => string;

const named = (events: ({ type: string } & Record<string, unknown>)[]): string =>
  events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");

export const messages: Dialect = (id, call) => {
  const usage = { input_tokens: 100, output_tokens: 10 };
  const message = { id, type: "message", role: "assistant", model: "instant", content: [], usage };
  const [content_block, delta] = call
    ? [
        { type: "tool_use", id, name: call[0], input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(call[1]) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: "Done" },
      ];
  return named([
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ]);
};

function outputItem(call_id: string, call?: Call): object {
  if (!call) {
    return { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done" }] };
  }
  const [name, input] = call;
  return typeof input === "string"
    ? { type: "custom_tool_call", call_id, name, input }
    : { type: "function_call", call_id, name, arguments: JSON.stringify(input) };
}

export const responses: Dialect = (id, call) => {
  const usage = { input_tokens: 100, output_tokens: 10, total_tokens: 110 };
  return named([
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item: outputItem(id, call) },
    { type: "response.completed", response: { id, usage } },
  ]);
};

export const chat: Dialect = (id, call) => {
  const called = call && { name: call[0], arguments: JSON.stringify(call[1]) };
  const delta = called
    ? { tool_calls: [{ index: 0, id, type: "function", function: called }] }
    : { content: "Done" };
  const chunk = {
    choices: [{ index: 0, delta, finish_reason: call ? "tool_calls" : "stop" }],
    usage: { prompt_tokens: 100, completion_tokens: 10 },
  };
  return `data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`;
};
