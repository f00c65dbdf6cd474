// A strict GitHub: `node github.js --root FOLDER [--token PLAIN_TOKEN]`. It serves the bare
// repositories FOLDER/owner/name.git, with one App installed on all of them.
//
//   GET  /control/app        the App's id, and its private key as PKCS#1 and #8
//   GET  /control/state      the tokens minted, pull requests opened, requests and unused faults
//   POST /control/settings   changes some Settings (see state.ts)
//   POST /control/faults     queues a list of Faults
import { parseArgs } from "node:util";
import { demand } from "../shared/json";
import { Refusal, sendJson, serve } from "../shared/server";
import { APP_CREDENTIALS } from "./app";
import { answerGit, installHooks } from "./git";
import { register } from "./manifest";
import { approve, exchange } from "./people";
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
    } else if (call.route === "GET /login/oauth/authorize") {
      response.writeHead(302, { location: approve(state, call.url.searchParams) }).end();
    } else if (call.route === "POST /login/oauth/access_token") {
      demand(call.headers.accept === "application/json", "the real one would answer with a form");
      sendJson(response, 200, exchange(state, call));
    } else if (/^POST (\/organizations\/[\w-]+)?\/settings\/apps\/new$/.test(call.route)) {
      response.writeHead(302, { location: register(state, call) }).end();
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
