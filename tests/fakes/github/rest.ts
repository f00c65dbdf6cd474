// The REST API, under /api/v3 as on GitHub Enterprise Server.
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { parseObject } from "../shared/json";
import { type Call, Refusal } from "../shared/server";
import { APP_ID, INSTALLATION_ID, verifyJwt } from "./app";
import { convert } from "./manifest";
import { answerPerson } from "./people";
import { type Answer, answerRepo } from "./repos";
import type { Grant, State } from "./state";
import { searchIssues } from "./threads";
import { authenticate, mint } from "./tokens";

export const API_PREFIX = "/api/v3";

export function bearer(state: State, call: Call): Grant {
  return authenticate(
    state,
    /^(?:bearer|token) (.+)$/i.exec(call.headers.authorization ?? "")?.[1],
  );
}

function listRepositories(state: State): { full_name: string; default_branch: string }[] {
  const owners = readdirSync(state.root, { withFileTypes: true }).filter((it) => it.isDirectory());
  return owners.flatMap(({ name: owner }) =>
    readdirSync(join(state.root, owner))
      .filter((folder) => folder.endsWith(".git"))
      .map((folder) => {
        const head = ["-C", join(state.root, owner, folder), "symbolic-ref", "--short", "HEAD"];
        const default_branch = execFileSync("git", head).toString().trim();
        return { full_name: `${owner}/${folder.slice(0, -".git".length)}`, default_branch };
      }),
  );
}

export function answerRest(state: State, call: Call): Answer {
  if (!call.headers["user-agent"]) {
    throw new Refusal(403, "Please make sure your request has a User-Agent header");
  }
  const path = call.url.pathname
    .slice(API_PREFIX.length)
    .replace(/^\/repositories\/(\d+)/, (_, id) => `/repos/${state.renames[id - 1]?.to}`);
  const repo = /^\/repos\/([\w-]+\/[\w.-]+)/.exec(path)?.[1] ?? "";
  const personal = /^(?:bearer|token) (ghu_.+)$/i.exec(call.headers.authorization ?? "")?.[1];
  if (personal && call.method === "GET") {
    return [200, answerPerson(state, personal, path)];
  }
  const code = /^\/app-manifests\/(\w+)\/conversions$/.exec(path)?.[1];
  if (code && call.method === "POST") {
    return [201, convert(state, code, call.url.origin)];
  }
  const below = path.slice(`/repos/${repo}`.length);
  if (state.idOfFormer(repo)) {
    const moved = `${API_PREFIX}/repositories/${state.idOfFormer(repo)}${below}${call.url.search}`;
    const status = call.method === "GET" ? 301 : 307;
    return [status, { message: "Moved Permanently" }, { location: call.url.origin + moved }];
  }
  if (repo && below !== "/installation") {
    const visit = { state, call, repo, grant: bearer(state, call) };
    return answerRepo(visit, `${call.method} ${below}`);
  }
  switch (`${call.method} ${repo ? path.replace(`/repos/${repo}`, "/repos/{repo}") : path}`) {
    case "GET /app":
      verifyJwt(call.headers.authorization);
      return [
        200,
        {
          id: Number(APP_ID),
          slug: "stand-in-app",
          permissions: state.settings.granted,
          events: state.settings.events,
        },
      ];
    case "GET /app/hook/config":
      verifyJwt(call.headers.authorization);
      return [200, { url: state.settings.webhook_url, content_type: "json" }];
    case "GET /app/installations":
      verifyJwt(call.headers.authorization);
      // People grant their addresses; an installation does not.
      return [
        200,
        [{ id: INSTALLATION_ID, permissions: { ...state.settings.granted, emails: undefined } }],
      ];
    case "GET /installation/repositories":
      bearer(state, call);
      return [200, { repositories: listRepositories(state) }];
    case "GET /search/issues":
      bearer(state, call);
      return [200, searchIssues(state, call.url)];
    case "GET /user/repos":
      bearer(state, call);
      return [200, listRepositories(state)];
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
    default:
      throw new Refusal(404, "Not Found");
  }
}
