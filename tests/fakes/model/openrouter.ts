// OpenRouter. The stream and the errors are from @openrouter/ai-sdk-provider 2.10.0. The model list
// and the wording are from answers that users have published.
import { demand, type Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import { anthropic } from "./anthropic";
import { checkCacheMarks, checkSchema } from "./anthropic_rules";
import { type Model, modelsOf } from "./catalogue";
import { type Dialect, fieldsOf, pieces, type Request, type Usage } from "./dialect";
import { hasUnreadableImage } from "./images";
import { frame, framesIn, OPENAI_STYLE, openai, reserved } from "./openai";
import { callsOf, checkChat, functionsOf } from "./openai_rules";
import { cacheAll, cacheAtMarks } from "./prompt";
import { replayThinking, signThinking } from "./thinking";

function isClaude({ body }: Request): boolean {
  return String(body.model).startsWith("anthropic/");
}

function checkForClaude(request: Request): void {
  const { body } = request;
  const ids = callsOf(body).map(({ id }) => String(id));
  demand(
    ids.every((id) => /^[\w-]+$/.test(id)),
    "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'",
  );
  demand(new Set(ids).size === ids.length, "`tool_use` ids must be unique");
  for (const [index, { parameters }] of functionsOf(body).entries()) {
    checkSchema(fieldsOf(parameters), `tools.${index}.custom.input_schema`);
  }
  checkCacheMarks(body);
  replayThinking(request);
}

function validate(request: Request): void {
  checkChat(request.body);
  if (hasUnreadableImage(request)) {
    throw new Refusal(404, "No endpoints found that support image input");
  }
  try {
    if (isClaude(request)) {
      checkForClaude(request);
    }
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(400, error.message, { upstream: true }) : error;
  }
}

/** The details come in fragments, which a client joins. Claude's signature comes last. */
function thinking(text: string, request: Request): Fields[] {
  const format = isClaude(request) ? "anthropic-claude-v1" : "unknown";
  const detail = { type: "reasoning.text", format, index: 0 };
  const fragments = pieces(text).map((piece) => ({
    reasoning: piece,
    reasoning_details: [{ ...detail, text: piece }],
  }));
  if (!isClaude(request)) {
    return fragments;
  }
  const signature = signThinking(text, request);
  return [...fragments, { reasoning_details: [{ ...detail, signature }] }];
}

function usage(counts: Usage, request: Request): Fields {
  const written = isClaude(request) ? counts.written : 0;
  const tokens = [counts.input - counts.read - written, counts.output, counts.read, written];
  const prices = request.model?.prices ?? [];
  return {
    ...OPENAI_STYLE.usage(counts, request),
    prompt_tokens_details: { cached_tokens: counts.read, cache_write_tokens: written },
    cost: tokens.reduce((sum, count, index) => sum + (count * (prices[index] ?? 0)) / 1e6, 0),
  };
}

function modelInfo([id, model]: [string, Model]): Fields {
  const [prompt, completion, read, write] = (model.prices ?? []).map((price) =>
    (price / 1e6).toFixed(12).replace(/\.?0+$/, ""),
  );
  return {
    id,
    name: id,
    context_length: model.window,
    architecture: {
      input_modalities: model.images ? ["text", "image"] : ["text"],
      output_modalities: ["text"],
    },
    pricing: {
      prompt: prompt ?? "-1",
      completion: completion ?? "-1",
      input_cache_read: read,
      input_cache_write: write,
    },
    top_provider: { context_length: model.window, max_completion_tokens: model.output },
    supported_parameters: ["max_tokens", "tools", ...(model.efforts.length ? ["reasoning"] : [])],
  };
}

const streamed = framesIn({
  thinking,
  usage,
  usageAtFinish: true,
  caching: (request) => (isClaude(request) ? cacheAtMarks : cacheAll),
});

export const openrouter: Dialect = {
  ...openai,
  provider: "openrouter",
  validate,
  overflow(request, tokens) {
    const total = tokens + reserved(request);
    const message =
      `This endpoint's maximum context length is ${request.window} tokens. However, you ` +
      `requested about ${total} tokens (${tokens} of text input, ${reserved(request)} in the ` +
      "output). Please reduce the length of either one.";
    return total > request.window ? new Refusal(400, message, { upstream: false }) : undefined;
  },
  frames: (reply, request) => [": OPENROUTER PROCESSING\n\n", ...streamed(reply, request)],
  errorFrame: frame({
    error: { code: 502, message: "Provider returned error" },
    choices: [{ index: 0, delta: { content: "" }, finish_reason: "error" }],
  }),
  // A scripted error is the upstream provider's.
  errorBody(refusal) {
    const { scripted, upstream = scripted } = refusal.details as Fields;
    if (!upstream) {
      return { error: { message: refusal.message, code: refusal.status } };
    }
    const raw = JSON.stringify(anthropic.errorBody(refusal));
    const metadata = { raw, provider_name: "Anthropic" };
    return { error: { message: "Provider returned error", code: refusal.status, metadata } };
  },
  list: () => ({ data: modelsOf("openrouter").map(modelInfo) }),
};
