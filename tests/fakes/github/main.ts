// A strict GitHub: `node github.js --root FOLDER [--token PLAIN_TOKEN]`. It serves the bare
// repositories FOLDER/owner/name.git, with one App installed on all of them.
//
//   GET  /control/app        the App's id, and its private key as PKCS#1 and #8
//   GET  /control/state      the tokens minted, pull requests opened, requests and unused faults
//   POST /control/settings   changes some Settings (see state.ts)
//   POST /control/faults     queues a list of Faults
import { parseArgs } from "node:util";
import { Refusal, sendJson, serve } from "../shared/server";
import { APP_CREDENTIALS } from "./app";
import { answerGit, installHooks } from "./git";
import { API_PREFIX, answerRest } from "./rest";
import { State } from "./state";

const { root, token } = parseArgs({
  options: { root: { type: "string" }, token: { type: "string" } },
}).values;
if (!root) {
  throw new Error("--root is required");
}
const state = new State(root, token);
installHooks(state);

const CONTROLS: Record<string, (body: string) => unknown> = {
  "GET /control/app": () => APP_CREDENTIALS,
  "GET /control/state": () => state,
  "POST /control/settings": (body) => Object.assign(state.settings, JSON.parse(body)),
  "POST /control/faults": (body) => ({ queued: state.faults.push(...JSON.parse(body)) }),
};

serve(async (call, response) => {
  const control = CONTROLS[call.route];
  if (control) {
    return sendJson(response, 200, control(call.body.toString()));
  }
  const isRest = call.url.pathname.startsWith(`${API_PREFIX}/`);
  try {
    state.admit(call.route + call.url.search);
    if (isRest) {
      sendJson(response, ...answerRest(state, call));
    } else {
      await answerGit(state, call, response);
    }
  } catch (error) {
    if (!(error instanceof Refusal)) {
      throw error;
    }
    const { status, message, details, headers } = error;
    if (isRest) {
      sendJson(response, status, { message, ...details }, headers);
    } else {
      const challenge = status === 401 ? { "www-authenticate": 'Basic realm="GitHub"' } : {};
      response.writeHead(status, { "content-type": "text/plain", ...challenge, ...headers });
      response.end(status === 404 ? "Repository not found." : message);
    }
  }
});
