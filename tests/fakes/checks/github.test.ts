import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { generateKeyPairSync, sign } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { launch, needsNode } from "./launch";

const TOKEN = "stand-in-token";

async function github(t) {
  const root = mkdtempSync(join(tmpdir(), "outboard-github-"));
  t.after(() => rmSync(root, { recursive: true }));
  const env = { PATH: process.env.PATH, HOME: root, GIT_TERMINAL_PROMPT: "0" };
  const sh = (script) => execSync(`set -e; ${script}`, { cwd: root, env, stdio: "pipe" });
  sh(`git config --global user.name Test; git config --global user.email test@example.invalid
      git init -q -b main; git commit -q --allow-empty -m First; git branch same
      git clone -q --bare . acme/app.git; git clone -q --bare . acme/other.git
      git commit -q --allow-empty -m Second`);
  const { url, control } = await launch(t, "github", "--root", root, "--token", TOKEN);
  const remote = (token, name = "app") =>
    `${url.replace("//", `//x-access-token:${token}@`)}/acme/${name}.git`;
  const rest = (token, path, body?) =>
    fetch(`${url}/api/v3${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });
  return { url, control, sh, remote, rest, app: await control("app") };
}

test("Octokit's App tokens are held to their scope and their life", needsNode(20), async (t) => {
  const { createAppAuth } = await import("@octokit/auth-app");
  const { request } = await import("@octokit/request");
  const { url, control, sh, remote, rest, app } = await github(t);
  const api = request.defaults({ baseUrl: `${url}/api/v3` });
  const auth = createAppAuth({ appId: app.id, privateKey: app.pkcs1, request: api });
  const found = await api("GET /repos/acme/app/installation", { request: { hook: auth.hook } });
  const scope = { type: "installation", installationId: found.data.id, repositoryNames: ["app"] };
  const mint = async (permissions) => (await auth({ ...scope, permissions, refresh: true })).token;

  const reader = await mint({ contents: "read" });
  assert.ok(reader.length > 500);
  assert.match(sh(`git ls-remote ${remote(reader)}`).toString(), /refs\/heads\/main/);
  assert.throws(() => sh(`git ls-remote ${remote(reader, "other")}`), /not found/);
  assert.throws(() => sh(`git push ${remote(reader)} main:topic`), /403/);
  assert.equal((await rest(reader, "/repos/acme/app/pulls")).status, 403);
  await assert.rejects(mint({ administration: "write" }), { status: 422 });

  const writer = await mint({ contents: "write" });
  sh(`git push ${remote(writer)} main:topic; mkdir -p .github/workflows
      touch .github/workflows/ci.yml; git add .github; git commit -m CI`);
  assert.throws(() => sh(`git push ${remote(writer)} main:topic`), /update workflow/);
  sh(`git push ${remote(await mint({ contents: "write", workflows: "write" }))} main:topic`);

  await control("settings", { token_life_s: 0 });
  const expired = await mint({ contents: "read" });
  assert.throws(() => sh(`git ls-remote ${remote(expired)}`), /Authentication failed/);
});

test("a JWT needs the App's signature, its id and sensible times", async (t) => {
  // First, since on a busy machine it blocks for longer than a connection is kept alive.
  const stranger = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
  const { rest, app } = await github(t);
  const now = Math.floor(Date.now() / 1000);
  const status = async (claims, key = app.pkcs8) => {
    const signed = [{ alg: "RS256" }, { iat: now - 60, exp: now + 300, iss: app.id, ...claims }]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    const signature = sign("sha256", Buffer.from(signed), key).toString("base64url");
    return (await rest(`${signed}.${signature}`, "/app")).status;
  };
  assert.equal(await status({}), 200);
  for (const claims of [{ iat: now + 99 }, { exp: now - 1 }, { exp: now + 999 }, { iss: "1" }]) {
    assert.equal(await status(claims), 401, JSON.stringify(claims));
  }
  assert.equal(await status({}, stranger), 401);
});

test("pull requests are validated, and injected faults strike once", async (t) => {
  const { control, sh, remote, rest } = await github(t);
  const open = async (head) =>
    (await rest(TOKEN, "/repos/acme/app/pulls", { title: "T", head, base: "main" })).json();
  assert.equal((await open("topic")).errors[0].field, "head");
  assert.match((await open("same")).errors[0].message, /^No commits between/);
  await control("settings", { protected: "agent/*" });
  assert.throws(() => sh(`git push ${remote(TOKEN)} main:refs/heads/agent/x`), /GH006/);
  sh(`git push ${remote(TOKEN)} main:topic`);
  assert.equal((await open("topic")).number, 1);
  assert.match((await open("topic")).errors[0].message, /^A pull request already exists/);

  await control("faults", [{ on: "/pulls", status: 429 }]);
  const list = (head) => rest(TOKEN, `/repos/acme/app/pulls?head=${head}`);
  assert.equal((await list("acme:topic")).status, 429);
  assert.equal((await (await list("acme:topic")).json()).length, 1);
  assert.equal((await (await list("acme:same")).json()).length, 0);
});

test("Octokit signs a person in, and a refresh token works once", needsNode(20), async (t) => {
  const oauth = await import("@octokit/oauth-methods");
  const { request } = await import("@octokit/request");
  const { url, control, rest, app } = await github(t);
  const redirectUrl = "https://outboard.test/callback";
  await control("settings", { callback_url: redirectUrl, visitor: "a", people: { a: { id: 7 } } });
  const client = {
    clientType: "github-app",
    clientId: app.client_id,
    clientSecret: app.client_secret,
    request: request.defaults({ baseUrl: `${url}/api/v3` }),
  };
  const start = oauth.getWebFlowAuthorizationUrl({ ...client, redirectUrl });
  const approved = await fetch(start.url, { redirect: "manual" });
  const query = new URL(approved.headers.get("location")).searchParams;
  assert.equal(query.get("state"), start.state);
  const code = query.get("code");
  const { authentication } = await oauth.exchangeWebFlowCode({ ...client, code, redirectUrl });
  assert.equal((await (await rest(authentication.token, "/user")).json()).id, 7);
  await assert.rejects(oauth.exchangeWebFlowCode({ ...client, code }), /bad_verification_code/);
  const { refreshToken } = authentication;
  await oauth.refreshToken({ ...client, refreshToken });
  await assert.rejects(oauth.refreshToken({ ...client, refreshToken }), /bad_refresh_token/);
});
