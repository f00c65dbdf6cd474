// Restate, whose server hands each step to the service in this process, as our scheduler does.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import * as restate from "@restatedev/restate-sdk";
import { measure, noteStep, STEPS } from "./measure.ts";

// These are its defaults. The namespace has no other listener that could have taken them.
const [INGRESS, ADMIN, SERVICE] = [8080, 9070, 9080];
const TRIES = 600;

const run = async (context: restate.Context, lane: number): Promise<void> => {
  for (let step = 0; step < STEPS; step++) {
    await context.run("noOp", () => noteStep(lane));
  }
};
const options = { services: [restate.service({ name: "bench", handlers: { run } })] };
await restate.serve({ ...options, port: SERVICE, logger: () => {} });

const folder = mkdtempSync("/tmp/restate-");
const binary = `node_modules/@restatedev/restate-server-linux-${process.arch}/bin/restate-server`;
// Two partitions is its fastest setting on two cores.
const env = { RESTATE_DEFAULT_NUM_PARTITIONS: "2", RESTATE_DISABLE_TELEMETRY: "true" };
const server = spawn(binary, ["--base-dir", folder, "--log-filter", "error"], {
  env,
  stdio: "ignore",
});
process.on("exit", () => {
  server.kill("SIGKILL");
  rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
});

// This is far cheaper than fetch, whose time would count against Restate.
const agent = new Agent({ keepAlive: true });
const post = (port: number, path: string, body: unknown): Promise<void> =>
  new Promise((resolve, reject) => {
    const headers = { "Content-Type": "application/json" };
    request({ agent, host: "127.0.0.1", port, path, method: "POST", headers }, async (reply) => {
      const said = await text(reply);
      (reply.statusCode ?? 500) < 300 ? resolve() : reject(new Error(said));
    })
      .on("error", reject)
      .end(JSON.stringify(body));
  });

for (let tries = 1; ; tries++) {
  try {
    await post(ADMIN, "/deployments", { uri: `http://127.0.0.1:${SERVICE}` });
    await post(INGRESS, "/bench/run", 0);
    break;
  } catch (error) {
    if (tries === TRIES) {
      throw error;
    }
    await setTimeout(100);
  }
}
await measure((lane) => post(INGRESS, "/bench/run", lane));
