// The SDK is too large to install for every run of the tests, so `tests/run sdks` runs this one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ElevenLabs, ElevenLabsClient } from "@elevenlabs/elevenlabs-js";
import { launch, needsNode } from "./launch";

const KEY = "stand-in-key";
const AUDIO = Buffer.from("OggS, and then some");

test("ElevenLabs's SDK has audio transcribed, and reads refusals", needsNode(20), async (t) => {
  const { url, control } = await launch(t, "model", "--key", KEY);
  const send = (audio, apiKey = KEY) =>
    new ElevenLabsClient({ baseUrl: url, apiKey, maxRetries: 0 }).speechToText.convert({
      modelId: "scribe_v2",
      languageCode: "en",
      tagAudioEvents: false,
      file: new File([audio], "audio.ogg"),
    });
  await control("heard", { text: "Hello there" });
  assert.equal((await send(AUDIO)).text, "Hello there");
  const [{ body }] = await control("requests");
  assert.deepEqual(body.fields, {
    model_id: "scribe_v2",
    language_code: "en",
    tag_audio_events: "false",
  });
  await assert.rejects(send("words"), ElevenLabs.UnprocessableEntityError);
  await assert.rejects(send(AUDIO, "wrong"), { statusCode: 401 });
});
