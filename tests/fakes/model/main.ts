// A strict, scripted model provider: `node model.js --key KEY`.
//
//   POST /v1/messages, /v1/chat/completions, /v1/responses   the three APIs, streamed
//   POST /v1/speech-to-text, /v1/audio/transcriptions        ElevenLabs's and OpenAI's
//   POST /control/replies    queues a list of replies (see Reply in dialect.ts)
//   POST /control/forget     drops the replies that are still queued
//   POST /control/aside      sets the reply to requests that carry no tools
//   POST /control/heard      sets what any audio says, as {"text": "…"} (see Heard in speech.ts)
//   POST /control/window     sets the most tokens that a request may have
//   POST /control/relax      stops checking bodies, for clients that use more of an API than we do
//   POST /control/release    lets held replies end
//   GET  /control/requests   every request so far (see Seen)
import type { ServerResponse } from "node:http";
import { parseArgs } from "node:util";
import { demand, type Fields, parseObject } from "../shared/json";
import { type Call, Refusal, sendJson, serve } from "../shared/server";
import { anthropic } from "./anthropic";
import type { Dialect } from "./dialect";
import { openai } from "./openai";
import { responses } from "./responses";
import { Script } from "./script";
import { elevenLabs, type Heard, type Listener, openaiSpeech, readUpload } from "./speech";

interface Seen {
  dialect: string;
  at_ms: number;
  body?: Fields;
  /** Why the request was at fault. A scripted error is no fault of the request's. */
  refused?: string;
}

const { key = "" } = parseArgs({ options: { key: { type: "string" } } }).values;
const script = new Script();
const seen: Seen[] = [];
let heard: Heard = { text: "Fix the failing test" };
const rules = { relaxed: false };

const DIALECTS: Record<string, Dialect> = {
  "POST /v1/messages": anthropic,
  "POST /v1/chat/completions": openai,
  "POST /v1/responses": responses,
};

const LISTENERS: Record<string, Listener> = {
  "POST /v1/speech-to-text": elevenLabs,
  "POST /v1/audio/transcriptions": openaiSpeech,
};

const CONTROLS: Record<string, (body: string) => unknown> = {
  "POST /control/replies": (body) => ({ queued: script.queue.push(...JSON.parse(body)) }),
  "POST /control/forget": () => ({ dropped: script.queue.splice(0).length }),
  "POST /control/aside": (body) => {
    script.aside = JSON.parse(body);
    return script.aside;
  },
  "POST /control/heard": (body) => {
    heard = JSON.parse(body);
    return heard;
  },
  "POST /control/window": (body) => {
    script.window = Number(body);
    return {};
  },
  "POST /control/relax": () => Object.assign(rules, { relaxed: true }),
  "POST /control/release": () => ({ released: script.release() }),
  "GET /control/requests": () => seen,
};

async function converse(dialect: Dialect, call: Call, response: ServerResponse): Promise<void> {
  const record: Seen = { dialect: dialect.name, at_ms: Date.now() };
  seen.push(record);
  try {
    dialect.authenticate(call, key);
    demand(call.headers["content-type"]?.startsWith("application/json"), "bad content-type");
    record.body = parseObject(call.body);
    if (!rules.relaxed) {
      dialect.validate(record.body);
    }
    demand(record.body.stream === true, "stream: the stand-in only streams");
    await script.play(dialect, record.body, response);
  } catch (error) {
    if (error instanceof Refusal && !("scripted" in error.details)) {
      record.refused = error.message;
    }
    throw error;
  }
}

async function listen(listener: Listener, call: Call): Promise<[number, object]> {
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

serve(async (call, response) => {
  const control = CONTROLS[call.route];
  const chat = DIALECTS[call.route];
  const listener = LISTENERS[call.route];
  const dialect = chat ?? (call.headers["anthropic-version"] ? anthropic : openai);
  try {
    if (control) {
      sendJson(response, 200, control(call.body.toString()));
    } else if (chat) {
      await converse(chat, call, response);
    } else if (listener) {
      sendJson(response, ...(await listen(listener, call)));
    } else if (call.route === "GET /v1/models") {
      dialect.authenticate(call, key);
      sendJson(response, 200, { data: [{ id: "stand-in" }] });
    } else {
      throw new Refusal(404, `no route for ${call.route}`);
    }
  } catch (error) {
    if (!(error instanceof Refusal)) {
      throw error;
    }
    sendJson(response, error.status, dialect.errorBody(error), error.headers);
  }
});
