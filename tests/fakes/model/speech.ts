// Speech to text, as ElevenLabs and OpenAI take it. Nothing listens to the audio: a test scripts
// what is heard, and a file need only begin as one of its kind does.
import { createHash } from "node:crypto";
import { allowOnly, demand } from "../shared/json";
import { type Call, Refusal } from "../shared/server";
import { openai } from "./openai";

export interface Heard {
  text?: string;
  error?: { status: number; message?: string };
}

export interface Upload {
  fields: Record<string, string>;
  file: { name: string; type: string; size: number; sha256: string; kind?: string };
}

export interface Listener {
  name: string;
  authenticate(call: Call, key: string): void;
  answer(upload: Upload, text: string): object;
  refuse(refusal: Refusal): [status: number, body: unknown];
}

const SIGNATURES: Record<string, RegExp> = {
  webm: /^1a45dfa3/,
  ogg: /^4f676753/,
  wav: /^52494646.{8}57415645/,
  mp4: /^.{8}66747970/,
  mp3: /^(494433|ff[ef])/,
};

export async function readUpload({ headers, body }: Call): Promise<Upload> {
  const type = headers["content-type"] ?? "";
  demand(type.startsWith("multipart/form-data"), "the body must be multipart/form-data");
  const form = await new Response(body, { headers: { "content-type": type } })
    .formData()
    .catch(() => demand(false, "the form is malformed") as never);
  const file = form.get("file");
  demand(file && typeof file !== "string", "file: field required");
  form.delete("file");
  const audio = Buffer.from(await file.arrayBuffer());
  const start = audio.subarray(0, 12).toString("hex");
  const kind = Object.keys(SIGNATURES).find((name) => SIGNATURES[name]?.test(start));
  demand(kind, "the file is corrupted, or is not audio");
  const sha256 = createHash("sha256").update(audio).digest("hex");
  return {
    fields: Object.fromEntries(form) as Record<string, string>,
    file: { name: file.name, type: file.type, size: audio.length, sha256, kind },
  };
}

export const elevenLabs: Listener = {
  name: "elevenlabs",
  authenticate({ headers }, key) {
    if (headers["xi-api-key"] !== key) {
      throw new Refusal(401, "Invalid API key");
    }
  },
  answer({ fields }, text) {
    const options = ["tag_audio_events", "diarize", "num_speakers", "timestamps_granularity"];
    allowOnly(fields, ["model_id", "language_code", ...options], "body");
    demand(/^scribe_v[12]$/.test(fields.model_id ?? ""), "model_id: no such model");
    demand(/^[a-z]{2,3}$/.test(fields.language_code ?? "en"), "language_code: not ISO 639");
    const words = text.split(" ").map((word) => ({ text: word, type: "word", logprob: 0 }));
    return { language_code: fields.language_code ?? "eng", language_probability: 1, text, words };
  },
  refuse: ({ status, message }) =>
    status === 400
      ? [422, { detail: [{ loc: ["body"], msg: message, type: "value_error" }] }]
      : [status, { detail: { message } }],
};

export const openaiSpeech: Listener = {
  name: "openai-speech",
  authenticate: openai.authenticate,
  answer({ fields, file }, text) {
    allowOnly(fields, ["model", "language", "prompt", "response_format", "temperature"], "body");
    demand(fields.model, "you must provide a model parameter");
    demand(/^[a-z]{2}$/.test(fields.language ?? "en"), "language: must be ISO-639-1");
    demand((fields.response_format ?? "json") === "json", "response_format: must be json");
    demand(file.name.replace(/\.m4a$/, ".mp4").endsWith(`.${file.kind}`), "invalid file format");
    return { text };
  },
  refuse: (refusal) => [refusal.status, openai.errorBody(refusal)],
};
