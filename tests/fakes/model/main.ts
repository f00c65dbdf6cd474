// A strict, scripted model provider: `node model.js --key KEY`.
//
//   POST /v1/messages, /v1/chat/completions, /v1/responses   the three APIs, streamed
//   GET  /v1/models, /v1/models/ID                           Anthropic's or OpenAI's, by the headers
//   PREFIX/chat/completions, PREFIX/models                   the compatible servers (see PREFIXES)
//   /bedrock, /vertex/v1, /azure                             the clouds (see the folder clouds)
//   POST /v1/speech-to-text, /v1/audio/transcriptions        ElevenLabs's and OpenAI's
//   POST /control/replies    queues a list of replies (see Reply in dialect.ts)
//   GET  /control/queued     how many of them have not been played
//   POST /control/forget     drops the replies that are still queued
//   POST /control/aside      sets the reply to requests that carry no tools
//   POST /control/heard      sets what any audio says, as {"text": "…"} (see Heard in speech.ts)
//   POST /control/window     sets the most tokens that a request may have
//   POST /control/too-long   sets the answer to a longer one, as {"status": 400, "body": …}
//   POST /control/models     adds models or changes them (see amendCatalogue in catalogue.ts)
//   POST /control/only-known has ids that are not in the catalogue refused
//   POST /control/pass-time  moves the clock of the prompt cache on by so many seconds
//   POST /control/tokens     sets how the clouds' credentials are issued (see Issuing in issuer.ts)
//   POST /control/revoke     ends all that have been issued
//   GET  /control/logins     who has issued credentials so far
//   GET  /control/google-key a service account's key file
//   POST /control/relax      stops checking bodies, for clients that use more of an API than we do
//   POST /control/release    lets held replies end
//   GET  /control/requests   every request so far (see Seen)
//   GET  /control/refusals   a line for each request that was refused or degraded
import type { ServerResponse } from "node:http";
import { parseArgs } from "node:util";
import { demand, type Fields, parseObject } from "../shared/json";
import { type Call, Refusal, sendJson, serve } from "../shared/server";
import { anthropic, modelInfo } from "./anthropic";
import { amendCatalogue, findModel } from "./catalogue";
import { AZURE_ISSUERS, azure } from "./clouds/azure";
import { AWS_ISSUERS, bedrock } from "./clouds/bedrock";
import { issued, issuing, logins } from "./clouds/issuer";
import { GOOGLE_ISSUERS, serviceAccount, vertex } from "./clouds/vertex";
import { deepseek } from "./deepseek";
import type { Dialect, Request } from "./dialect";
import { gemini } from "./gemini";
import { llamacpp, OLLAMA_ROUTES, ollama, vllm } from "./local";
import { mistral } from "./mistral";
import { openai } from "./openai";
import { openrouter } from "./openrouter";
import { countTokens, passTime } from "./prompt";
import { responses } from "./responses";
import { EVENT_STREAM, Script } from "./script";
import { elevenLabs, type Heard, type Listener, openaiSpeech, readUpload } from "./speech";

interface Seen {
  dialect: string;
  provider?: string;
  /** The anthropic-beta header. */
  betas?: unknown;
  at_ms: number;
  body?: Fields;
  /** Why the request was at fault. A scripted error is no fault of the request's. */
  refused?: string;
  /** What was wrong with a request that the provider answers all the same. */
  degraded?: string;
  /** It did not fit the window, which a client cannot always know beforehand. */
  overflowed?: boolean;
}

const { key = "" } = parseArgs({ options: { key: { type: "string" } } }).values;
const script = new Script();
const seen: Seen[] = [];
let heard: Heard = { text: "Fix the failing test" };
const rules = {
  relaxed: false,
  onlyKnown: false,
  window: Number.POSITIVE_INFINITY,
  tooLong: undefined as { status: number; body: unknown } | undefined,
};

const PREFIXES: Record<string, Dialect> = {
  "/deepseek/v1": deepseek,
  "/mistral/v1": mistral,
  "/gemini/v1beta/openai": gemini,
  "/openrouter/api/v1": openrouter,
  "/ollama/v1": ollama,
  "/vllm/v1": vllm,
  "/llamacpp/v1": llamacpp,
  // This is OpenAI behind a proxy that lacks Responses.
  "/chat-only/v1": openai,
};

const DIALECTS: Record<string, Dialect> = {
  "POST /v1/messages": anthropic,
  "POST /v1/chat/completions": openai,
  "POST /v1/responses": responses,
  ...Object.fromEntries(
    Object.entries(PREFIXES).map(([prefix, it]) => [`POST ${prefix}/chat/completions`, it]),
  ),
};

const CLOUDS: [RegExp, Dialect][] = [
  [/^POST \/bedrock\/model\/[^/]+\/invoke-with-response-stream$/, bedrock],
  [
    /^POST \/vertex\/v1\/projects\/acme\/locations\/[\w-]+\/publishers\/anthropic\/models\/[^/]+:streamRawPredict$/,
    vertex,
  ],
  [/^POST \/azure\/openai(\/v1)?\/responses$/, azure],
];

const ISSUERS = { ...AWS_ISSUERS, ...GOOGLE_ISSUERS, ...AZURE_ISSUERS };

const LISTENERS: Record<string, Listener> = {
  "POST /v1/speech-to-text": elevenLabs,
  "POST /v1/audio/transcriptions": openaiSpeech,
};

const CONTROLS: Record<string, (body: string) => unknown> = {
  "POST /control/replies": (body) => ({ queued: script.queue.push(...JSON.parse(body)) }),
  "GET /control/queued": () => ({ queued: script.queue.length }),
  "POST /control/forget": () => ({ dropped: script.queue.splice(0).length }),
  "POST /control/aside": (body) => {
    script.aside = JSON.parse(body);
    return script.aside;
  },
  "POST /control/heard": (body) => {
    heard = JSON.parse(body);
    return heard;
  },
  "POST /control/window": (body) => Object.assign(rules, { window: Number(body) }),
  "POST /control/too-long": (body) => Object.assign(rules, { tooLong: JSON.parse(body) }),
  "POST /control/models": (body) => amendCatalogue(JSON.parse(body)),
  "POST /control/only-known": () => Object.assign(rules, { onlyKnown: true }),
  "POST /control/pass-time": (body) => passTime(Number(body)),
  "POST /control/tokens": (body) => Object.assign(issuing, JSON.parse(body)),
  "POST /control/revoke": () => issued.clear(),
  "GET /control/logins": () => logins,
  "GET /control/google-key": serviceAccount,
  "POST /control/relax": () => Object.assign(rules, { relaxed: true }),
  "POST /control/release": () => ({ released: script.release() }),
  "GET /control/requests": () => seen,
  "GET /control/refusals": () =>
    seen
      .filter(({ refused, degraded }) => refused ?? degraded)
      .map((it) => `${it.provider} ${it.body?.model}: ${it.refused ?? it.degraded}`),
};

function demandModel(dialect: Dialect, id: string): void {
  if (rules.onlyKnown && id !== "stand-in" && !findModel(dialect.provider, id)) {
    throw dialect.unknownModel(id);
  }
}

function readRequest(dialect: Dialect, headers: Call["headers"], body: Fields): Request {
  demandModel(dialect, String(body.model));
  const model = findModel(dialect.provider, String(body.model));
  const window = Math.min(rules.window, model?.window ?? rules.window);
  const request = { body, headers, model, window, degraded: [] };
  if (!rules.relaxed) {
    dialect.validate(request);
  }
  demand(body.stream === true, "stream: the stand-in only streams");
  return request;
}

function answerOverflow(answer: Refusal | string[], response: ServerResponse): void {
  if (rules.tooLong) {
    sendJson(response, rules.tooLong.status, rules.tooLong.body);
  } else if (answer instanceof Refusal) {
    throw new Refusal(answer.status, answer.message, { ...answer.details, scripted: true });
  } else {
    response.writeHead(200, EVENT_STREAM).end(answer.join(""));
  }
}

async function converse(dialect: Dialect, call: Call, response: ServerResponse): Promise<void> {
  const { name, provider } = dialect;
  const record: Seen = { dialect: name, provider, at_ms: Date.now() };
  seen.push(record);
  try {
    dialect.authenticate(call, key);
    demand(call.headers["content-type"]?.startsWith("application/json"), "bad content-type");
    const sent = parseObject(call.body);
    const { body, headers } = dialect.unwrap?.(call, sent) ?? { body: sent, headers: call.headers };
    Object.assign(record, { body, betas: headers["anthropic-beta"] });
    const request = readRequest(dialect, headers, body);
    const overflow = dialect.overflow(request, countTokens(request.body));
    record.degraded = request.degraded[0];
    if (overflow) {
      record.overflowed = true;
      answerOverflow(overflow, response);
    } else {
      await script.play(dialect, request, response);
    }
  } catch (error) {
    if (error instanceof Refusal && !("scripted" in error.details)) {
      record.refused = error.message;
    }
    throw error;
  }
}

async function listen(listener: Listener, call: Call): Promise<[number, unknown]> {
  const record: Seen = { dialect: listener.name, at_ms: Date.now() };
  seen.push(record);
  try {
    listener.authenticate(call, key);
    const upload = await readUpload(call);
    record.body = { ...upload };
    const answer = listener.answer(upload, heard.text ?? "");
    return heard.error
      ? listener.refuse(new Refusal(heard.error.status, heard.error.message ?? "scripted failure"))
      : [200, answer];
  } catch (error) {
    if (!(error instanceof Refusal)) {
      throw error;
    }
    record.refused = error.message;
    return listener.refuse(error);
  }
}

/** Answers GET /models and GET /models/ID. */
function lookUp(dialect: Dialect, call: Call, id: string | undefined): unknown {
  // OpenRouter's list is public, so it says nothing of a key.
  if (dialect !== openrouter) {
    dialect.authenticate(call, key);
  }
  if (id === undefined) {
    return dialect.list();
  }
  demandModel(dialect, id);
  return dialect === anthropic
    ? modelInfo(id, findModel("anthropic", id))
    : { id, object: "model" };
}

serve(async (call, response) => {
  const control = CONTROLS[call.route];
  const chat = DIALECTS[call.route] ?? CLOUDS.find(([route]) => route.test(call.route))?.[1];
  const issuer = ISSUERS[call.route];
  const listener = LISTENERS[call.route];
  const native = OLLAMA_ROUTES[call.route];
  const [, prefix = "", id] = /^GET (.*?)\/models(?:\/(.+))?$/.exec(call.route) ?? [];
  const dialect =
    chat ?? PREFIXES[prefix] ?? (call.headers["anthropic-version"] ? anthropic : openai);
  try {
    if (control) {
      sendJson(response, 200, control(call.body.toString()) ?? {});
    } else if (chat) {
      await converse(chat, call, response);
    } else if (listener) {
      sendJson(response, ...(await listen(listener, call)));
    } else if (issuer) {
      issuer(call, key, response);
    } else if (native) {
      sendJson(response, 200, native(call));
    } else if (prefix === "/v1" || PREFIXES[prefix]) {
      sendJson(response, 200, lookUp(dialect, call, id && decodeURIComponent(id)));
    } else {
      throw new Refusal(404, `no route for ${call.route}`);
    }
  } catch (error) {
    if (!(error instanceof Refusal)) {
      throw error;
    }
    const { body = dialect.errorBody(error) } = error.details as { body?: unknown };
    sendJson(response, error.status, body, error.headers);
  }
});
