import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { Writable } from "node:stream";
import { test } from "node:test";
import { launch, needsNode } from "./launch";

const TOKEN = "stand-in-token";
const REACH = "curl -so /dev/null -w '%{http_code} ' --unix-socket /run/egress.sock";

async function vercel(t) {
  const sdk = await import("@vercel/sandbox");
  const root = mkdtempSync(`${tmpdir()}/vercel-`);
  const { url, control } = await launch(t, "vercel", "--root", root, "--token", TOKEN);
  const login = {
    token: TOKEN,
    teamId: "team_standin",
    projectId: "prj_standin",
    fetch: (target, { dispatcher: _, ...options }) => {
      const { pathname, search } = new URL(target);
      // Versions before 5 reach the same API below vercel.com/api.
      return fetch(url + pathname.replace(/^\/api/, "") + search, options);
    },
  };
  const create = (options = {}) => sdk.Sandbox.create({ ...login, ...options });
  return { ...sdk, control, login, create };
}

async function sh(sandbox, script: string, sudo = false) {
  const ran = await sandbox.runCommand({ cmd: "bash", args: ["-c", script], sudo });
  return (await ran.output("both")).trim();
}

const status = (expected: number) => (error) => error.response.status === expected;

test("commands run as a user, in the image's layout", needsNode(20), async (t) => {
  const sandbox = await (await vercel(t)).create({ env: { GREETING: "hello" } });
  assert.equal(await sh(sandbox, "echo $(whoami; pwd) $GREETING"), "ubuntu /vercel/sandbox hello");
  assert.match(await sh(sandbox, "mkdir /workspace"), /Permission denied/);
  assert.equal(await sh(sandbox, "mkdir /workspace && whoami", true), "root");
  assert.match(await sh(sandbox, "touch /workspace/file"), /Permission denied/);
  await sh(sandbox, "chown 1000:1000 /workspace", true);
  assert.equal(await sh(sandbox, "touch /workspace/file"), "");
  assert.equal(await sh(sandbox, "printf 'a\\377b'"), "a\uFFFDb");
  assert.equal((await sandbox.runCommand("sh", ["-c", "exit 3"])).exitCode, 3);
  assert.equal((await sandbox.runCommand("sleep", ["60"], { timeoutMs: 50 })).exitCode, 137);

  const detached = await sandbox.runCommand({
    cmd: "sh",
    args: ["-c", "echo begun; sleep 60"],
    detached: true,
  });
  const found = await sandbox.getCommand(detached.cmdId);
  assert.equal((await found.logs().next()).value.data, "begun\n");
  await found.kill("SIGTERM");
  assert.equal((await found.wait()).exitCode, 143);
});

test("files keep their bytes, across stops and snapshots", needsNode(20), async (t) => {
  const { create, login, Sandbox, Snapshot } = await vercel(t);
  const sandbox = await create({ name: "kept" });
  const content = Buffer.from([0, 255, 254, 10]);
  await sandbox.mkDir("folder");
  await sandbox.writeFiles([{ path: "folder/file", content, mode: 0o755 }]);
  assert.equal(await sandbox.readFileToBuffer({ path: "absent" }), null);
  await sh(sandbox, "sleep 600 >&- 2>&- &");
  await sandbox.stop();
  assert.equal(await sh(sandbox, "stat -c %a folder/file; pgrep -c sleep"), "755\n0");

  const { snapshotId } = await sandbox.snapshot({ expiration: 0 });
  assert.equal((await Sandbox.get({ ...login, name: "kept", resume: false })).status, "stopped");
  const source = { type: "snapshot", snapshotId };
  const copy = await create({ source });
  assert.deepEqual(await copy.readFileToBuffer({ path: "folder/file" }), content);
  const { snapshots } = await Snapshot.list({ ...login, name: "kept" });
  assert.deepEqual([snapshots.length, snapshots[0].id], [2, snapshotId]);

  await (await Snapshot.get({ ...login, snapshotId })).delete();
  await assert.rejects(create({ source }), status(404));
  await assert.rejects(Sandbox.get({ ...login, name: "kept", resume: true }), status(410));
  await sandbox.delete();
  assert.equal((await Sandbox.list(login)).sandboxes.length, 1);
});

test("ports, network policies and timeouts take effect", needsNode(20), async (t) => {
  const { create, control } = await vercel(t);
  const sandbox = await create({ ports: [3000], networkPolicy: { allow: ["*.example.test"] } });
  const probe = `${REACH} http://www.example.test http://other.test -o /dev/null`;
  assert.equal(await sh(sandbox, probe), "200 403");
  const match = {
    path: { startsWith: "/v1/" },
    method: ["GET"],
    headers: [{ key: { exact: "authorization" }, value: { exact: "placeholder" } }],
  };
  const rules = [{ match, transform: [{ headers: { authorization: "real" } }] }];
  await sandbox.updateNetworkPolicy({ allow: { "a.test": rules, "*": [] } });
  const sent = (path: string) =>
    sh(sandbox, `${REACH} -D - -H 'Authorization: placeholder' http://a.test${path}`);
  const digest = createHash("sha256").update("real").digest("hex");
  assert.ok((await sent("/v1/x")).includes(digest) && !(await sent("/v2/x")).includes(digest));
  await sandbox.updateNetworkPolicy("deny-all");
  assert.equal(await sh(sandbox, probe), "403 403");

  const listen = `use IO::Socket; $| = 1; $s = IO::Socket::INET->new(LocalPort => 3000,
    Listen => 1); print "up"; $c = $s->accept; while (<$c> =~ /\\S/) {}
    print $c "HTTP/1.0 200 OK\\r\\n\\r\\nserved"`;
  const server = await sandbox.runCommand({ cmd: "perl", args: ["-e", listen], detached: true });
  await server.logs().next();
  assert.equal(await (await fetch(sandbox.routes[0].url)).text(), "served");

  await assert.rejects(create({ timeout: 46 * 60_000 }), status(400));
  await assert.rejects(sandbox.extendTimeout(41 * 60_000), status(400));
  await sandbox.extendTimeout(60_000);
  await create({ timeout: 1 });
  while ((await control("state")).snapshots.length === 0) {}
});

test("faults are those that the SDK recovers from", needsNode(20), async (t) => {
  const { create, control } = await vercel(t);
  await assert.rejects(create({ token: "wrong" }), status(403));
  await control("faults", [
    { match: "POST .*/sandboxes$", status: 429 },
    { match: "/cmd$", status: 410, code: "sandbox_stopped" },
    { match: "/cmd$", cut: 1 },
  ]);
  const sandbox = await create();
  let printed = "";
  const stdout = new Writable({
    write(chunk, _, done) {
      printed += chunk;
      done();
    },
  });
  await sandbox.runCommand({ cmd: "echo", args: ["whole"], stdout });
  assert.equal(printed, "whole\n");
  assert.deepEqual((await control("state")).faults, []);

  await control("settings", { settle_ms: 300 });
  const stopped = control("stop", {});
  while ((await control("state")).running.length) {}
  assert.equal(await sh(sandbox, "echo resumed"), "resumed");
  await stopped;
});
