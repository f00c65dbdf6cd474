// The AI SDK's adapters must get through a conversation with each provider's stand-in. They are too
// many to install for every run of the tests, so `tests/run sdks` runs this one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createDeepSeek } from "@ai-sdk/deepseek";
import { createMistral } from "@ai-sdk/mistral";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createOpenRouter } from "@openrouter/ai-sdk-provider";
import { jsonSchema, stepCountIs, streamText } from "ai";
import { launch } from "./launch";

const KEY = "stand-in-key";
const compatible = (name) => (options) => createOpenAICompatible({ name, ...options });
const PROVIDERS = [
  ["/v1", createAnthropic, "claude-sonnet-5-6"],
  ["/v1", createOpenAI, "gpt-6.2-sol"],
  ["/deepseek/v1", createDeepSeek, "deepseek-v4-pro"],
  ["/mistral/v1", createMistral, "mistral-medium-latest"],
  ["/openrouter/api/v1", createOpenRouter, "anthropic/claude-sonnet-5.6"],
  ["/gemini/v1beta/openai", compatible("google"), "gemini-3.8-flash"],
  ["/ollama/v1", compatible("ollama"), "qwen3-coder"],
  ["/vllm/v1", compatible("vllm"), "Qwen/Qwen3-32B"],
  ["/llamacpp/v1", compatible("llamacpp"), "qwen.gguf"],
];

for (const [prefix, create, id] of PROVIDERS) {
  test(`the adapter for ${id} calls a tool twice and is never refused`, async (t) => {
    const { url, control } = await launch(t, "model", "--key", KEY);
    const step = { thinking: "A shell will do", text: "Let me look.", calls: [{ name: "ls" }] };
    await control("replies", [step, step, { thinking: "That is all", text: "Two files are here" }]);
    const result = streamText({
      model: create({ baseURL: `${url}${prefix}`, apiKey: KEY })(id),
      prompt: "List the files",
      tools: { ls: { inputSchema: jsonSchema({ type: "object" }), execute: () => "a.c b.c" } },
      providerOptions: { openai: { store: false } },
      stopWhen: stepCountIs(3),
      maxRetries: 0,
    });
    await result.consumeStream();
    assert.deepEqual(await control("refusals"), []);
    assert.equal(await result.text, "Two files are here");
    assert.equal((await result.steps).flatMap(({ toolResults }) => toolResults).length, 2);
  });
}
