// The REST API, under /api/v3 as on GitHub Enterprise Server.
import { parseObject } from "../shared/json";
import { type Call, Refusal } from "../shared/server";
import { APP_ID, INSTALLATION_ID, verifyJwt } from "./app";
import { listPulls, openPull } from "./pulls";
import type { Grant, State } from "./state";
import { authenticate, authorize, mint } from "./tokens";

export const API_PREFIX = "/api/v3";

type Answer = [status: number, body: unknown];

function bearer(state: State, call: Call): Grant {
  return authenticate(
    state,
    /^(?:bearer|token) (.+)$/i.exec(call.headers.authorization ?? "")?.[1],
  );
}

export function answerRest(state: State, call: Call): Answer {
  if (!call.headers["user-agent"]) {
    throw new Refusal(403, "Please make sure your request has a User-Agent header");
  }
  const path = call.url.pathname.slice(API_PREFIX.length);
  const repo = /^\/repos\/([\w-]+\/[\w.-]+)/.exec(path)?.[1] ?? "";
  switch (`${call.method} ${repo ? path.replace(`/repos/${repo}`, "/repos/{repo}") : path}`) {
    case "GET /app":
      verifyJwt(call.headers.authorization);
      return [200, { id: Number(APP_ID), slug: "stand-in-app" }];
    case "GET /repos/{repo}/installation":
      verifyJwt(call.headers.authorization);
      state.folderOf(repo);
      return [200, { id: INSTALLATION_ID, permissions: state.settings.granted }];
    case `POST /app/installations/${INSTALLATION_ID}/access_tokens`: {
      verifyJwt(call.headers.authorization);
      const grant = mint(state, call.body.length ? parseObject(call.body) : {});
      return [201, { ...grant, repositories: grant.repositories?.map((name) => ({ name })) }];
    }
    case "GET /user":
      if (bearer(state, call).token !== state.plainToken) {
        throw new Refusal(403, "Resource not accessible by integration");
      }
      return [200, { login: "stand-in-user" }];
    case "GET /repos/{repo}/pulls":
      authorize(bearer(state, call), repo, "pull_requests", "read");
      state.folderOf(repo);
      return [200, listPulls(state, repo, call.url.searchParams)];
    case "POST /repos/{repo}/pulls":
      authorize(bearer(state, call), repo, "pull_requests", "write");
      authorize(bearer(state, call), repo, "contents", "read");
      return [201, openPull(state, repo, parseObject(call.body), call.url.origin)];
    default:
      throw new Refusal(404, "Not Found");
  }
}
