// A stand-in for Slack: the Web API below /api, uploaded files, the Events API and Socket Mode.
//
//   GET  /control/state      `state`, as in workspace.ts
//   POST /control/settings   changes its settings
//   POST /control/fault      orders a Fault
//   POST /control/say        a Saying, as in events.ts; gives its `ts` and the app's `status`
//   POST /control/press      a Pressing
//   POST /control/challenge  verifies the Request URL
//   POST /control/refresh    ends the connections of Socket Mode
//   POST /control/proxy      starts the only way to those connections, and gives its `url`
import type { ServerResponse } from "node:http";
import type { Fields } from "../shared/json";
import { type Call, sendJson, serve } from "../shared/server";
import { files, openConnection, press, refresh, say, send, startProxy } from "./events";
import { METHODS, SlackError, state } from "./workspace";

const BOT_TOKEN = "xoxb-stand-in";
const APP_TOKEN = "xapp-stand-in";

async function control({ url, body }: Call): Promise<unknown> {
  const given = JSON.parse(`${body}` || "{}");
  const routes: Record<string, () => unknown> = {
    state: () => state,
    settings: () => Object.assign(state.settings, given),
    fault: () => ({ count: state.faults.pending.push(given) }),
    say: () => say(given, url.origin),
    press: () => press(given),
    challenge: () => send({ type: "url_verification", token: "unused", ...given }, {}),
    refresh,
    proxy: startProxy,
  };
  return routes[url.pathname.slice("/control/".length)]?.();
}

function callMethod(name: string, { headers, body }: Call): Fields {
  const method = name === "apps.connections.open" ? openConnection : METHODS[name];
  const token = headers.authorization?.replace("Bearer ", "");
  if (!method || !token) {
    throw new SlackError(method ? "not_authed" : "unknown_method");
  }
  if (token !== (method === openConnection ? APP_TOKEN : BOT_TOKEN)) {
    const isKnown = token === APP_TOKEN || token === BOT_TOKEN;
    throw new SlackError(isKnown ? "not_allowed_token_type" : "invalid_auth");
  }
  if (body.length && !headers["content-type"]?.startsWith("application/x-www-form-urlencoded")) {
    throw new SlackError("invalid_post_type");
  }
  return method(Object.fromEntries(new URLSearchParams(`${body}`)));
}

function answer(call: Call, response: ServerResponse): void {
  const name = call.url.pathname.slice("/api/".length);
  const fault = state.faults.take(name);
  if (fault?.status) {
    const error = fault.status === 429 ? "ratelimited" : "service_unavailable";
    const wait = fault.retry_after ? { "retry-after": `${fault.retry_after}` } : undefined;
    sendJson(response, fault.status, { ok: false, error }, wait);
    return;
  }
  try {
    const reply = { ok: true, ...callMethod(name, call) };
    if (fault) {
      response.destroy();
      return;
    }
    sendJson(response, 200, reply, { "x-oauth-scopes": state.settings.scopes.join(",") });
  } catch (error) {
    if (!(error instanceof SlackError)) {
      throw error;
    }
    state.refusals.push(`${name}: ${error.message}`);
    sendJson(response, 200, { ok: false, error: error.message });
  }
}

serve(async (call, response) => {
  const { pathname } = call.url;
  if (pathname.startsWith("/control/")) {
    sendJson(response, 200, await control(call));
  } else if (pathname.startsWith("/api/")) {
    answer(call, response);
  } else if (!files.has(pathname)) {
    state.refusals.push(`${call.route} is nothing of Slack's`);
    sendJson(response, 404, {});
  } else {
    // Without a token that may read files, Slack answers with its page for signing in.
    const mayRead = state.settings.scopes.includes("files:read");
    const isBot = call.headers.authorization === `Bearer ${BOT_TOKEN}`;
    response.end(mayRead && isBot ? files.get(pathname) : "<!DOCTYPE html><title>Slack</title>");
  }
});
