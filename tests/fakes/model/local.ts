// The servers that people run themselves: Ollama, vLLM and llama.cpp. None asks for a key by default.
//
// Ollama's rules are from its source (openai/openai.go, server/prompt.go, server/routes.go and
// api/types.go). The others' are from answers that users have published.
import { randomUUID } from "node:crypto";
import { demand, type Fields, parseObject } from "../shared/json";
import { type Call, Refusal } from "../shared/server";
import { findModel, type Model, modelsOf } from "./catalogue";
import { type Dialect, fieldsOf, listed, nextId, type Request } from "./dialect";
import { hasUnreadableImage } from "./images";
import {
  callInPieces,
  framesIn,
  idsOf,
  openai,
  plainList,
  reserved,
  thinkingIn,
  totals,
  wholeCall,
} from "./openai";
import { callsOf, checkChat } from "./openai_rules";
import { countTokens } from "./prompt";

const TRAINED_WINDOW = 262_144;

const local: Dialect = { ...openai, authenticate() {} };

/** The models that Ollama has in memory. It tells the window in force for these alone. */
const loaded = new Set<string>();

function tagged(id: string): string {
  return id.includes(":") ? id : `${id}:latest`;
}

function isObject(text: unknown): boolean {
  try {
    return JSON.parse(String(text)).constructor === Object;
  } catch {
    return false;
  }
}

function validateForOllama(request: Request): void {
  const { body, model } = request;
  checkChat(body);
  demand(!hasUnreadableImage(request), "this model does not support image input");
  const { effort = body.reasoning_effort ?? "none" } = fieldsOf(body.reasoning);
  demand(
    effort === "none" || model?.efforts.length !== 0,
    `"${body.model}" does not support thinking`,
  );
  for (const call of callsOf(body)) {
    demand(isObject(fieldsOf(call.function).arguments), "invalid tool call arguments");
  }
  loaded.add(tagged(String(body.model)));
}

export const ollama: Dialect = {
  ...local,
  provider: "ollama",
  validate: validateForOllama,
  // It drops the oldest messages, but for the system's, and says nothing.
  overflow(request, tokens) {
    if (tokens > request.window) {
      request.degraded.push(`a prompt of ${tokens} tokens was cut to ${request.window}`);
      const messages = [...listed(request.body.messages)];
      request.body = { ...request.body, messages };
      while (messages.length > 2 && countTokens(request.body) > request.window) {
        messages.splice(messages[0]?.role === "system" ? 1 : 0, 1);
      }
    }
    return undefined;
  },
  unknownModel: (id) => new Refusal(404, `model "${id}" not found, try pulling it first`),
  frames: framesIn({
    thinking: thinkingIn("reasoning"),
    call: (call, index) => [{ index, ...wholeCall(call, nextId("call_")) }],
    usage: (usage, { window }) => totals({ ...usage, input: Math.min(usage.input, window) }),
  }),
  list: () => plainList("library", idsOf("ollama").map(tagged)),
};

function ollamaModel({ body }: Call): [string, Model] {
  const id = String(parseObject(body).model);
  const model = findModel("ollama", id);
  if (!model) {
    const error = `model '${id}' not found`;
    throw new Refusal(404, error, { body: { error } });
  }
  return [tagged(id), model];
}

export const OLLAMA_ROUTES: Record<string, (call: Call) => Fields> = {
  "GET /ollama/api/ps": () => ({
    models: [...loaded].map((name) => ({
      name,
      model: name,
      context_length: findModel("ollama", name)?.window ?? 4096,
    })),
  }),
  "POST /ollama/api/show": (call) => {
    const [, { images, efforts }] = ollamaModel(call);
    return {
      model_info: { "general.architecture": "qwen3", "qwen3.context_length": TRAINED_WINDOW },
      capabilities: [
        ...["completion", "tools"],
        ...(images ? ["vision"] : []),
        ...(efforts.length ? ["thinking"] : []),
      ],
    };
  },
  // A request without a prompt only loads the model.
  "POST /ollama/api/generate": (call) => {
    const [model] = ollamaModel(call);
    loaded.add(model);
    return { model, response: "", done: true, done_reason: "load" };
  },
};

function listWith(provider: string, more: (model: Model) => Fields): object {
  const data = modelsOf(provider).map(([id, model]) => ({
    id,
    object: "model",
    owned_by: provider,
    ...more(model),
  }));
  return { object: "list", data };
}

export const vllm: Dialect = {
  ...local,
  provider: "vllm",
  validate(request) {
    checkChat(request.body);
    demand(!hasUnreadableImage(request), `${request.body.model} is not a multimodal model`);
  },
  // It stops counting at the first token too many, so the message does not tell the prompt's size.
  overflow(request, tokens) {
    const { window } = request;
    const least = window - reserved(request) + 1;
    const message =
      `This model's maximum context length is ${window} tokens. However, you requested ` +
      `${reserved(request)} output tokens and your prompt contains at least ${least} input ` +
      `tokens, for a total of at least ${window + 1} tokens. Please reduce the length of the ` +
      "input prompt or the number of requested output tokens.";
    return tokens >= least ? new Refusal(400, message) : undefined;
  },
  frames: framesIn({
    thinking: thinkingIn("reasoning"),
    // These ids are longer than OpenAI takes.
    call: (call, index) =>
      callInPieces(call, index, `chatcmpl-tool-${randomUUID().replaceAll("-", "")}`),
    usage: totals,
  }),
  errorBody: ({ status, message }) => ({
    error: { message, type: "BadRequestError", param: null, code: status },
  }),
  list: () => listWith("vllm", ({ window }) => ({ max_model_len: window })),
};

export const llamacpp: Dialect = {
  ...local,
  provider: "llamacpp",
  validate(request) {
    checkChat(request.body);
    // The status is 500, though no retry can help: docker/model-runner #122.
    if (hasUnreadableImage(request)) {
      const hint = "hint: if this is unexpected, you may need to provide the mmproj";
      throw new Refusal(500, `image input is not supported - ${hint}`);
    }
  },
  overflow({ window }, tokens) {
    const message = `request (${tokens} tokens) exceeds the available context size (${window} tokens), try increasing it`;
    const more = { type: "exceed_context_size_error", n_prompt_tokens: tokens, n_ctx: window };
    return tokens > window ? new Refusal(400, message, { more }) : undefined;
  },
  frames: framesIn({ thinking: thinkingIn("reasoning_content") }),
  errorBody({ status, message, details }) {
    const type = status < 500 ? "invalid_request_error" : "server_error";
    return { error: { code: status, message, type, ...fieldsOf((details as Fields).more) } };
  },
  list: () =>
    listWith("llamacpp", ({ window }) => ({
      meta: { n_ctx: window, n_ctx_train: TRAINED_WINDOW },
    })),
};
