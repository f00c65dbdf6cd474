// A strict GitHub: `node github.js --root FOLDER [--token PLAIN_TOKEN]`. It serves the bare
// repositories FOLDER/owner/name.git, with one App installed on all of them.
//
//   GET  /control/app        the App's id, and its private key as PKCS#1 and #8
//   GET  /control/state      the tokens minted, pull requests opened, requests and unused faults
//   POST /control/settings   changes some Settings (see state.ts)
//   POST /control/faults     queues a list of Faults
//   POST /control/pull       changes a Pull, or adds one
//   POST /control/delete     deletes the branch of the Pull `number`, perhaps `from_page`
//   POST /control/write      adds people's `issues`, `comments` and `line_comments`
//   POST /control/revoke     revokes every installation token
//   POST /control/rename     moves a repository `from` one name `to` another
//   POST /control/deliver    sends a webhook (see webhooks.ts)
//
// With `--transcript FILE`, it appends what the REST API was asked and has answered.
import { appendFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { demand } from "../shared/json";
import { type Call, Refusal, sendJson, serve } from "../shared/server";
import { APP_CREDENTIALS } from "./app";
import { answerGit, installHooks } from "./git";
import { answerGraphql } from "./graphql";
import { answerLfs } from "./lfs";
import { jobLog } from "./logs";
import { register } from "./manifest";
import { approve, exchange } from "./people";
import { deleteBranch, setPull } from "./pulls";
import { API_PREFIX, answerRest } from "./rest";
import { State } from "./state";
import { deliver } from "./webhooks";

const { root, token, transcript } = parseArgs({
  options: { root: { type: "string" }, token: { type: "string" }, transcript: { type: "string" } },
}).values;
if (!root) {
  throw new Error("--root is required");
}
const state = new State(root, token);
installHooks(state);

const CONTROLS: Record<string, (body: string, origin: string) => unknown> = {
  "GET /control/app": () => APP_CREDENTIALS,
  "GET /control/state": () => state,
  "POST /control/settings": (body) => Object.assign(state.settings, JSON.parse(body)),
  "POST /control/faults": (body) => ({ queued: state.faults.push(...JSON.parse(body)) }),
  "POST /control/pull": (body, origin) => setPull(state, JSON.parse(body), origin),
  "POST /control/delete": (body) => {
    const { number, from_page } = JSON.parse(body);
    return deleteBranch(state, number, from_page);
  },
  "POST /control/write": (body) => {
    const { issues = [], comments = [], line_comments = [] } = JSON.parse(body);
    state.issues.push(...issues);
    state.comments.push(...comments);
    state.line_comments.push(...line_comments);
    return {};
  },
  "POST /control/revoke": () => state.minted.splice(0),
  "POST /control/deliver": (body) => deliver(JSON.parse(body)),
  "POST /control/rename": (body) => {
    const { from, to } = JSON.parse(body);
    state.rename(from, to);
    return state.renames;
  },
};

function record({ method, url, body }: Call, status: number, reply?: unknown): void {
  if (transcript) {
    const request = body.length ? JSON.parse(body.toString()) : undefined;
    appendFileSync(transcript, `${JSON.stringify({ method, url, request, status, reply })}\n`);
  }
}

serve(async (call, response) => {
  const control = CONTROLS[call.route];
  if (control) {
    return sendJson(response, 200, await control(call.body.toString(), call.url.origin));
  }
  const isRest = call.url.pathname.startsWith(`${API_PREFIX}/`);
  try {
    state.admit(call.route + call.url.search);
    if (isRest) {
      const [status, reply, headers] = answerRest(state, call);
      record(call, status, reply);
      sendJson(response, status, reply, { ...state.quotaHeaders(), ...headers });
    } else if (call.route === "POST /api/graphql") {
      sendJson(response, 200, answerGraphql(state, call));
    } else if (call.route.startsWith("GET /logs/")) {
      demand(!call.headers.authorization, "the host that keeps logs must get no token");
      const run = state.settings.check_runs[Number(call.route.split("/")[2]) - 1];
      response.end(jobLog(run?.log ?? ""));
    } else if (call.route === "GET /login/oauth/authorize") {
      response.writeHead(302, { location: approve(state, call.url.searchParams) }).end();
    } else if (call.route === "POST /login/oauth/access_token") {
      demand(call.headers.accept === "application/json", "the real one would answer with a form");
      sendJson(response, 200, exchange(state, call));
    } else if (/^POST (\/organizations\/[\w-]+)?\/settings\/apps\/new$/.test(call.route)) {
      response.writeHead(302, { location: register(state, call) }).end();
    } else if (!answerLfs(state, call, response)) {
      await answerGit(state, call, response);
    }
  } catch (error) {
    if (!(error instanceof Refusal)) {
      throw error;
    }
    const { status, message, details, headers } = error;
    if (isRest) {
      record(call, status);
      sendJson(response, status, { message, ...details }, headers);
    } else {
      const challenge = status === 401 ? { "www-authenticate": 'Basic realm="GitHub"' } : {};
      response.writeHead(status, { "content-type": "text/plain", ...challenge, ...headers });
      response.end(status === 404 ? "Repository not found." : message);
    }
  }
});
