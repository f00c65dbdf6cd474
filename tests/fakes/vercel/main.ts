// A strict Vercel Sandbox API that runs commands: `node vercel.js --root FOLDER --token TOKEN`.
//
//   GET  /control/state      the sandboxes, running sessions, snapshots, requests and unused faults
//   POST /control/settings   changes some Settings (see state.ts)
//   POST /control/faults     replaces the list of Faults
//   POST /control/stop       stops every running session, as its timeout would
//   POST /control/fail       makes every running session fail, losing its files
//   POST /control/expire     expires the snapshot {id}
import type { ServerResponse } from "node:http";
import { parseArgs } from "node:util";
import type { Fields } from "../shared/json";
import { type Call, Refusal, sendJson, serve } from "../shared/server";
import { onDisk } from "./machine";
import { answer } from "./routes";
import { showSandbox } from "./sandboxes";
import { dropSession, showSession, stopSession } from "./sessions";
import { type Fault, State } from "./state";

const { root, token } = parseArgs({
  options: { root: { type: "string" }, token: { type: "string" } },
}).values;
if (!root || !token) {
  throw new Error("--root and --token are required");
}
const state = new State(root, token);
const running = () => [...state.sessions.values()].filter(({ status }) => status === "running");

// What a command has locked, the test could not remove.
process.on("SIGTERM", () => onDisk("rm", "-rf", root).finally(() => process.exit()));

const CONTROLS: Record<string, (body: string) => unknown> = {
  "GET /control/state": () => ({
    sandboxes: [...state.sandboxes.values()].map((it) => showSandbox(state, it)),
    running: running().map((it) => ({ ...showSession(it), disk: it.machine.disk })),
    snapshots: [...state.snapshots.values()].filter(({ status }) => status === "created"),
    requests: state.requests,
    faults: state.faults,
  }),
  "POST /control/settings": (body) => Object.assign(state.settings, JSON.parse(body)),
  "POST /control/faults": (body) => Object.assign(state, { faults: JSON.parse(body) }).faults,
  "POST /control/stop": () => Promise.all(running().map((it) => stopSession(state, it))),
  "POST /control/fail": () => Promise.all(running().map((it) => dropSession(state, it))),
  "POST /control/expire": (body) =>
    Object.assign(state.snapshots.get(JSON.parse(body).id) ?? {}, { expiresAt: Date.now() }),
};

async function stream(response: ServerResponse, lines: AsyncGenerator<Fields>, cut = -1) {
  response.writeHead(200, { "content-type": "application/x-ndjson" }).flushHeaders();
  let count = 0;
  for await (const line of lines) {
    const text = `${JSON.stringify(line)}\n`;
    if (count++ === cut) {
      response.write(text.slice(0, text.length / 2), () => response.destroy());
      return;
    }
    response.write(text);
  }
  response.end();
}

async function respond(call: Call, response: ServerResponse, fault?: Fault): Promise<void> {
  if (fault && fault.cut === undefined) {
    if (fault.after) {
      await answer(state, call);
    }
    if (fault.hang) {
      return;
    }
    const code = fault.code ?? "internal_server_error";
    throw new Refusal(fault.status ?? 500, "A scripted fault", { code }, fault.headers);
  }
  const result = await answer(state, call);
  if (Buffer.isBuffer(result)) {
    response.writeHead(200, { "content-type": "application/octet-stream" }).end(result);
  } else if (Symbol.asyncIterator in result) {
    await stream(response, result as AsyncGenerator<Fields>, fault?.cut);
  } else {
    sendJson(response, 200, result);
  }
}

serve(async (call, response) => {
  const control = CONTROLS[call.route];
  if (control) {
    return sendJson(response, 200, await control(call.body.toString()));
  }
  try {
    await respond(call, response, state.admit(call.route, call.body));
  } catch (error) {
    if (!(error instanceof Refusal)) {
      throw error;
    }
    const { status, message, details, headers } = error;
    sendJson(response, status, { error: { code: "bad_request", ...details, message } }, headers);
  }
});
