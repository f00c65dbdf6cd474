import assert from "node:assert/strict";
import { test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import { launch, needsNode } from "./launch";

const KEY = "stand-in-key";
const ASK = { role: "user", content: "List the files" };
const REPLY = {
  thinking: "A shell will do 🐚",
  text: "Let me look at the files.",
  calls: [{ name: "bash", arguments: { command: "ls -l" } }],
};
const FAULTS = [
  { error: { status: 429, headers: { "retry-after": "7" } } },
  { text: "Hi", break: "error" },
  { text: "Hi", break: "drop" },
];

async function anthropicClient(t) {
  const { url, control } = await launch(t, "model", "--key", KEY);
  const tools = [{ name: "bash", input_schema: { type: "object" } }];
  const ask = (messages, apiKey = KEY, extra = {}) =>
    new Anthropic({ baseURL: url, apiKey, authToken: null, maxRetries: 0 }).messages
      .stream({ model: "m", max_tokens: 99, tools, messages, ...extra })
      .finalMessage();
  return { url, control, ask };
}

async function openaiClient(t) {
  const { default: OpenAI } = await import("openai");
  const { url, control } = await launch(t, "model", "--key", KEY);
  const tools = [{ type: "function", function: { name: "bash", parameters: { type: "object" } } }];
  const ask = (messages, apiKey = KEY) =>
    new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries: 0 }).chat.completions
      .stream({ model: "m", tools, messages, stream_options: { include_usage: true } })
      .finalChatCompletion();
  return { control, ask };
}

test("Anthropic's SDK reads a reply, and may send it back only whole and answered", async (t) => {
  const { control, ask } = await anthropicClient(t);
  await control("replies", [REPLY, { text: "Done" }]);
  const { content, stop_reason, usage } = await ask([ASK]);
  const [thinking, text, call] = content;
  assert.deepEqual(
    [thinking.thinking, text.text, call.input, stop_reason, usage.output_tokens],
    [REPLY.thinking, REPLY.text, { command: "ls -l" }, "tool_use", 30],
  );
  const said = { role: "assistant", content };
  const result = { type: "tool_result", tool_use_id: call.id, content: "a.c" };
  const answer = { role: "user", content: [result] };
  const late = { role: "user", content: [{ type: "text", text: "Here" }, result] };
  const altered = { role: "assistant", content: [{ ...thinking, thinking: "No" }, call] };
  await assert.rejects(ask([ASK, said, ASK]), /400.*without tool_result/);
  await assert.rejects(ask([ASK, said, late]), /400.*without tool_result/);
  await assert.rejects(ask([answer]), /400.*unexpected tool_use_id/);
  await assert.rejects(ask([ASK, altered, answer]), /400.*Invalid `signature`/);
  assert.equal((await ask([ASK, said, answer])).content[0].text, "Done");
  const refused = (await control("requests")).map((seen) => "refused" in seen);
  assert.deepEqual(refused, [false, true, true, true, true, false]);
});

test("the Anthropic stand-in refuses bad keys, text and fields", async (t) => {
  const { url, ask } = await anthropicClient(t);
  const marked = { type: "text", text: "x", cache_control: { type: "ephemeral" } };
  await assert.rejects(ask([ASK], "wrong"), Anthropic.AuthenticationError);
  await assert.rejects(ask([{ ...ASK, content: " \n" }]), /400.*non-whitespace/);
  await assert.rejects(ask([{ ...ASK, content: "\ud83d" }]), /400.*surrogate/);
  await assert.rejects(ask([{ ...ASK, content: Array(5).fill(marked) }]), /400.*cache_control/);
  await assert.rejects(ask([ASK], KEY, { max_tokens: undefined }), /400.*max_tokens/);
  const post = (headers) =>
    fetch(`${url}/v1/messages`, {
      method: "POST",
      headers: { "content-type": "application/json", "anthropic-version": "1", ...headers },
      body: Buffer.from('{"model":"\xff"}', "latin1"),
    });
  assert.equal((await post({})).status, 401);
  assert.match(await (await post({ "x-api-key": KEY })).text(), /not valid JSON.*utf-8/);
});

test("Anthropic's SDK recognises the scripted faults", async (t) => {
  const { control, ask } = await anthropicClient(t);
  await control("replies", FAULTS);
  await assert.rejects(ask([ASK]), (error) => error.headers.get("retry-after") === "7");
  await assert.rejects(ask([ASK]), /overloaded_error/);
  await assert.rejects(ask([ASK]), Anthropic.APIConnectionError);
});

test("a held reply ends when released, and a request without tools gets the aside", async (t) => {
  const { control, ask } = await anthropicClient(t);
  await control("replies", [{ text: "Held", hold: true }]);
  await control("aside", { text: "Aside" });
  assert.equal((await ask([ASK], KEY, { tools: undefined })).content[0].text, "Aside");
  const held = ask([ASK]);
  let released = 0;
  for (let tries = 0; !released && tries < 1000; tries++) {
    ({ released } = await control("release", {}));
  }
  assert.equal(released, 1);
  assert.equal((await held).content[0].text, "Held");
});

test("OpenAI's SDK reads a reply, and must answer its calls", needsNode(20), async (t) => {
  const { control, ask } = await openaiClient(t);
  await control("replies", [REPLY, { text: "Done" }]);
  const { choices, usage } = await ask([ASK]);
  const { message, finish_reason } = choices[0];
  const [call] = message.tool_calls;
  assert.deepEqual(
    [message.content, call.function.arguments, finish_reason, usage.completion_tokens],
    [REPLY.text, '{"command":"ls -l"}', "tool_calls", 30],
  );
  const answer = { role: "tool", tool_call_id: call.id, content: "a.c" };
  await assert.rejects(ask([ASK], "wrong"), { status: 401 });
  await assert.rejects(ask([ASK, message, ASK]), /400.*followed by tool messages/);
  await assert.rejects(ask([ASK, answer]), /400.*unexpected tool_call_id/);
  await assert.rejects(ask([ASK, { role: "assistant", content: null }]), /400.*content/);
  assert.equal((await ask([ASK, message, answer])).choices[0].message.content, "Done");
});

test("OpenAI's SDK recognises the scripted faults", needsNode(20), async (t) => {
  const { control, ask } = await openaiClient(t);
  await control("replies", FAULTS);
  await assert.rejects(ask([ASK]), { status: 429 });
  await assert.rejects(ask([ASK]), /The server had an error/);
  await assert.rejects(ask([ASK]), /terminated/);
});

test("OpenAI's SDK reads a response, and may replay only its own", needsNode(20), async (t) => {
  const { default: OpenAI } = await import("openai");
  const { url, control } = await launch(t, "model", "--key", KEY);
  const tools = [{ type: "function", name: "bash", parameters: { type: "object" }, strict: false }];
  const ask = (input, model = "m") =>
    new OpenAI({ baseURL: `${url}/v1`, apiKey: KEY, maxRetries: 0 }).responses
      .stream({ model, tools, input, store: false })
      .finalResponse();
  await control("replies", [REPLY, { text: "Done" }, ...FAULTS]);
  const { output, usage } = await ask([ASK]);
  const [reasoning, message, call] = output;
  assert.deepEqual(
    [reasoning.summary[0].text, message.content[0].text, call.arguments, usage.output_tokens],
    [REPLY.thinking, REPLY.text, '{"command":"ls -l"}', 30],
  );
  const answer = { type: "function_call_output", call_id: call.call_id, output: "a.c" };
  const image = { type: "input_image", image_url: "data:image/png;base64,AAAA" };
  await assert.rejects(ask([ASK, ...output]), /400.*no tool output/);
  await assert.rejects(ask([ASK, answer]), /400.*no tool call/);
  await assert.rejects(ask([ASK, reasoning, ASK]), /400.*following item/);
  await assert.rejects(ask([ASK, ...output, answer], "other"), /400.*not verified/);
  await assert.rejects(ask([{ ...ASK, content: [image] }]), /400.*media type/);
  assert.equal((await ask([ASK, ...output, answer])).output[0].content[0].text, "Done");
  await assert.rejects(ask([ASK]), { status: 429 });
});

test("a current Claude takes its thinking back only as an unbroken run after the same prefix", async (t) => {
  const { url, control } = await launch(t, "model", "--key", KEY);
  const { messages } = new Anthropic({ baseURL: url, apiKey: KEY, authToken: null, maxRetries: 0 })
    .beta;
  const ask = (history, extra = {}) =>
    messages
      .stream({ model: "claude-sonnet-5-6", max_tokens: 99, messages: history, ...extra })
      .finalMessage();
  await control("aside", { thinking: "Hm", text: "Yes" });
  const history = [ASK];
  for (let turn = 0; turn < 3; turn++) {
    history.push({ role: "assistant", content: (await ask(history)).content }, ASK);
  }
  const without = (index) =>
    history.map((it, at) => (at === index ? { ...it, content: it.content.slice(1) } : it));
  await ask(without(1));
  await ask(without(5));
  await assert.rejects(ask(without(3)), /messages.5.content.0.*bound to a different conversation/);
  await assert.rejects(ask(history, { system: "New" }), /messages.1.content.0.*bound to a/);
  const thinking = { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } };
  await assert.rejects(ask(history, { thinking }), /400.*block_binding/);
  const betas = ["thinking-binding-controls-2026-08-01"];
  const dropped = await ask(history, { system: "New", thinking, betas });
  assert.equal(dropped.input_transformations.length, 3);
  await assert.rejects(ask([ASK], { thinking: { type: "disabled" } }), /400.*not supported/);
});

test("Claude's cache is read by prefix until its time is up", async (t) => {
  const { control, ask } = await anthropicClient(t);
  const read = async (text, ttl) => {
    await control("replies", [{ text: "Yes" }]);
    const system = [
      { type: "text", text: text.repeat(999), cache_control: { type: "ephemeral", ttl } },
    ];
    const { usage } = await ask([ASK], KEY, { model: "claude-sonnet-5-6", system });
    return usage.cache_read_input_tokens > 0;
  };
  assert.deepEqual([await read("short"), await read("long", "1h")], [false, false]);
  assert.equal(await read("short"), true);
  await control("pass-time", 301);
  assert.deepEqual([await read("short"), await read("long", "1h")], [false, true]);
});

test("each compatible server refuses what it is known to", async (t) => {
  const { url } = await launch(t, "model", "--key", KEY);
  const step = (id) => [
    ASK,
    {
      role: "assistant",
      tool_calls: [{ id, type: "function", function: { name: "ls", arguments: "{}" } }],
    },
    { role: "tool", tool_call_id: id, content: "a.c" },
  ];
  const image = { type: "image_url", image_url: { url: "data:image/gif;base64,R0lGODlh" } };
  const seeing = { messages: [{ ...ASK, content: [image] }] };
  const tools = [{ type: "function", function: { name: "ls", parameters: { type: "object" } } }];
  for (const [prefix, model, body, complaint] of [
    ["", "gpt-5.6", { tools }, /^400.*Function tools with reasoning_effort/],
    ["", "gpt-4.1", { messages: step("c".repeat(41)) }, /^400.*maximum length 40/],
    ["/deepseek", "deepseek-v4-pro", { messages: step("a") }, /^400.*reasoning_content/],
    ["/deepseek", "deepseek-v4-pro", seeing, /^400.*unknown variant/],
    ["/mistral", "m", { messages: [...step("abcdefghi"), ASK] }, /^400.*'user' after role 'tool'/],
    ["/mistral", "m", { messages: step("call_1") }, /^400.*length of 9/],
    ["/mistral", "m", { stream_options: {} }, /^422.*extra_forbidden/],
    ["/gemini/v1beta/openai", "m", { messages: step("a") }, /^400 \[.*missing a thought_signature/],
    ["/openrouter/api", "anthropic/m", { messages: step("a.b") }, /^400.*"raw":.*match pattern/],
    ["/openrouter/api", "deepseek/deepseek-v4-pro", seeing, /^404.*image input/],
    ["/vllm", "Qwen/Qwen3-32B", { max_tokens: 32768 }, /^400.*maximum context length/],
    ["/llamacpp", "qwen.gguf", seeing, /^500.*mmproj/],
  ]) {
    const base = prefix.includes("/v1") ? prefix : `${prefix}/v1`;
    const reply = await fetch(`${url}${base}/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", authorization: `Bearer ${KEY}` },
      body: JSON.stringify({ model, stream: true, messages: [ASK], ...body }),
    });
    assert.match(`${reply.status} ${await reply.text()}`, complaint);
  }
});

const AUDIO = Buffer.from("OggS, and then some");

test("OpenAI's SDK has audio transcribed, if its name tells its kind", needsNode(20), async (t) => {
  const { default: OpenAI } = await import("openai");
  const { url, control } = await launch(t, "model", "--key", KEY);
  const send = (name, apiKey = KEY) =>
    new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries: 0 }).audio.transcriptions.create({
      model: "m",
      language: "en",
      file: new File([AUDIO], name),
    });
  await control("heard", { text: "Hello there" });
  assert.equal((await send("a.ogg")).text, "Hello there");
  await assert.rejects(send("a.wav"), { status: 400 });
  await assert.rejects(send("a.ogg", "wrong"), { status: 401 });
});
