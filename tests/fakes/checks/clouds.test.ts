// The SDKs are too large to install for every run of the tests, so `tests/run sdks` runs this one.
// Each is led to the stand-in for its tokens too, so that none asks a real issuer or metadata server.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { AnthropicBedrock } from "@anthropic-ai/bedrock-sdk";
import { AnthropicVertex } from "@anthropic-ai/vertex-sdk";
import { fromHttp } from "@aws-sdk/credential-provider-http";
import { fromTokenFile } from "@aws-sdk/credential-provider-web-identity";
import { createHttpHeaders } from "@azure/core-rest-pipeline";
import {
  ClientAssertionCredential,
  ClientSecretCredential,
  getBearerTokenProvider,
} from "@azure/identity";
import { fromInstanceMetadata } from "@smithy/credential-provider-imds";
import { Compute, JWT, UserRefreshClient } from "google-auth-library";
import OpenAI, { AzureOpenAI } from "openai";
import { launch } from "./launch";

const KEY = "stand-in-key";
const ASK = { max_tokens: 99, messages: [{ role: "user", content: "Hello" }] };
const ANSWER = "Make the requested change";

async function textFrom(client, model) {
  return (await client.messages.stream({ model, ...ASK }).finalMessage()).content[0].text;
}

test("Bedrock's SDK is let in with each kind of credentials, and reads the stream", async (t) => {
  const { url, control } = await launch(t, "model", "--key", KEY);
  const folder = mkdtempSync(`${tmpdir()}/identity-`);
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(`${folder}/token`, KEY);
  process.env.AWS_EC2_METADATA_SERVICE_ENDPOINT = url;
  const ask = (options) =>
    textFrom(
      new AnthropicBedrock({ baseURL: `${url}/bedrock`, apiKey: null, maxRetries: 0, ...options }),
      "us.anthropic.claude-haiku-4-5-20251001-v1:0",
    );
  assert.equal(await ask({ apiKey: KEY }), ANSWER);
  assert.equal(await ask({ awsAccessKey: "AKIASTANDIN", awsSecretKey: KEY }), ANSWER);
  await assert.rejects(ask({ awsAccessKey: "AKIASTANDIN", awsSecretKey: "x" }), /403.*signature/);
  for (const provider of [
    fromTokenFile({
      webIdentityTokenFile: `${folder}/token`,
      roleArn: "arn:aws:iam::123456789012:role/outboard",
      clientConfig: { endpoint: `${url}/sts`, region: "us-east-1" },
    }),
    fromHttp({
      awsContainerCredentialsFullUri: `${url}/container`,
      awsContainerAuthorizationToken: KEY,
    }),
    fromInstanceMetadata(),
  ]) {
    assert.equal(await ask({ providerChainResolver: async () => provider }), ANSWER);
  }
  assert.deepEqual(await control("logins"), ["sts", "container", "instance"]);
  await control("aside", { text: "Hi", break: "error" });
  await assert.rejects(ask({ apiKey: KEY }), /throttlingException/);
});

test("Vertex's SDK is let in with each kind of credentials", async (t) => {
  const { url, control } = await launch(t, "model", "--key", KEY);
  process.env.GCE_METADATA_HOST = new URL(url).host;
  delete process.env.GCE_METADATA_IP;
  const transporterOptions = {
    fetchImplementation: (_url, options) => fetch(`${url}/google/token`, options),
  };
  const account = await control("google-key");
  const user = (refreshToken) =>
    new UserRefreshClient({ clientId: "a", clientSecret: "b", refreshToken, transporterOptions });
  const place = { baseURL: `${url}/vertex/v1`, region: "global", projectId: "acme" };
  const ask = (authClient) =>
    textFrom(new AnthropicVertex({ ...place, authClient, maxRetries: 0 }), "claude-sonnet-5-6");
  const scopes = "https://www.googleapis.com/auth/cloud-platform";
  for (const client of [
    new JWT({ email: account.client_email, key: account.private_key, scopes, transporterOptions }),
    user(KEY),
    new Compute(),
  ]) {
    assert.equal(await ask(client), ANSWER);
  }
  assert.deepEqual(await control("logins"), ["service account", "user", "machine"]);
  await assert.rejects(ask(user("wrong")), /Failed to acquire/);
});

test("OpenAI's SDK is let in to Azure with a key, and with Entra's tokens", async (t) => {
  const { url, control } = await launch(t, "model", "--key", KEY);
  const httpClient = {
    async sendRequest(request) {
      const { method, body } = request;
      const target = `${url}/entra${new URL(request.url).pathname}`;
      const reply = await fetch(target, { method, body, headers: request.headers.toJSON() });
      const headers = createHttpHeaders(Object.fromEntries(reply.headers));
      return { request, status: reply.status, headers, bodyAsText: await reply.text() };
    },
  };
  const ask = async (client) =>
    (await client.responses.stream({ model: "d", input: [], store: false }).finalResponse())
      .output[0].content[0].text;
  const dated = { endpoint: `${url}/azure`, apiVersion: "2025-04-01-preview", maxRetries: 0 };
  assert.equal(await ask(new AzureOpenAI({ ...dated, apiKey: KEY })), ANSWER);
  await assert.rejects(ask(new AzureOpenAI({ ...dated, apiKey: "wrong" })), { status: 401 });
  for (const credential of [
    new ClientSecretCredential("acme", "one", KEY, { httpClient }),
    new ClientAssertionCredential("acme", "two", async () => KEY, { httpClient }),
  ]) {
    const apiKey = getBearerTokenProvider(credential, "https://ai.azure.com/.default");
    assert.equal(await ask(new OpenAI({ baseURL: `${url}/azure/openai/v1`, apiKey })), ANSWER);
  }
  assert.deepEqual(await control("logins"), ["application", "workload"]);
});
