// Vercel Workflow on its Postgres world, which calls the workflows' route over HTTP.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { createWorld } from "@workflow/world-postgres";
import { start } from "workflow/api";
import { setWorld } from "workflow/runtime";
import { concurrency, measure, noteStep, STEPS } from "./measure.ts";

const WORKFLOW = { workflowId: "workflow//./workflows/bench//bench" };
const POLL_MS = 2;

const server = createServer(async (request, response) => {
  const headers = request.headers as Record<string, string>;
  const body = await buffer(request);
  const reply = await POST(new Request(base + request.url, { method: "POST", headers, body }));
  response.writeHead(reply.status, Object.fromEntries(reply.headers));
  response.end(await reply.bytes());
});
await once(server.listen(0, "127.0.0.1"), "listening");
const base = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
process.env.WORKFLOW_LOCAL_BASE_URL = base;

// A worker for each workflow, and the pool that its README recommends for so many.
const world = createWorld({
  connectionString: process.env.DATABASE_URL,
  queueConcurrency: Math.max(concurrency, 8),
  maxPoolSize: Math.max(concurrency, 8) + 2,
});
setWorld(world);
const { POST } = await import("./.well-known/workflow/v1/flow.mjs");
await world.start();

const tookLastStep: (() => void)[] = [];
Object.assign(globalThis, {
  onStep(lane: number, last: boolean) {
    noteStep(lane);
    if (last) {
      tookLastStep[lane]?.();
    }
  },
});

// Its own `returnValue` looks once a second, and would be most of what is measured.
await measure(async (lane) => {
  const lastStep = new Promise<void>((resolve) => {
    tookLastStep[lane] = resolve;
  });
  const run = await start(WORKFLOW, [lane, STEPS]);
  await lastStep;
  while ((await run.status) === "running") {
    await setTimeout(POLL_MS);
  }
  await run.returnValue;
});
