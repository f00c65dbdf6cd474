// Users, groups, projects and their files, members, webhooks and tokens. What set-up calls follows
// GitLab's lib/api: applications, resource_access_tokens, project_hooks and group_hooks.
import { randomBytes } from "node:crypto";
import type { Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import { type Ask, badParameter, demandRole, projectOf, type Routes, required } from "./rest";
import {
  DEVELOPER,
  found,
  GUEST,
  type Hook,
  MAINTAINER,
  notFound,
  OWNER,
  type Project,
  REPORTER,
  type State,
  within,
} from "./state";

const SIGNING_TOKEN = /^whsec_[A-Za-z0-9+/]{43}=$/;
const TOKEN_LIFE_MAX_MS = 365 * 24 * 3600 * 1000;

function showProject(state: State, project: Project): Fields {
  const { id, path } = project;
  const default_branch = state.defaultBranch(project);
  return { id, path_with_namespace: path, default_branch, web_url: `${state.url}/${path}` };
}

/** Returns the path of a group or a project. Only a Maintainer or an Owner administers one. */
function holderOf(ask: Ask, kind: string, name: string, administers = false): string {
  if (kind === "projects") {
    return projectOf(ask, name, administers ? MAINTAINER : GUEST).path;
  }
  if (kind !== "groups" || !ask.state.hasGroup(name) || !ask.state.roleOf(ask.person, name)) {
    throw notFound("Group");
  }
  demandRole(ask, name, administers ? OWNER : GUEST);
  return name;
}

function hookHolderOf(ask: Ask, kind: string, name: string): string {
  if (kind === "groups" && ask.state.settings.plan === "community") {
    throw new Refusal(404, "", { error: "404 Not Found" });
  }
  return holderOf(ask, kind, name, true);
}

function showHook({ token, signing_token, holder: _, ...shown }: Hook, state: State): Fields {
  const flags = { token_present: Boolean(token), signing_token_present: Boolean(signing_token) };
  return { ...shown, ...(state.settings.signs && flags) };
}

function editHook({ state, fields }: Ask, hook: Hook): Fields {
  const { signing_token, ...others } = fields;
  if (!state.settings.local_requests) {
    throw new Refusal(422, "", { error: "Invalid url given" });
  }
  if (signing_token && state.settings.signs) {
    if (!SIGNING_TOKEN.test(String(signing_token))) {
      throw new Refusal(422, "", { message: { signing_token: ["is not a key of 32 bytes"] } });
    }
    hook.signing_token = signing_token;
  }
  return showHook(Object.assign(hook, others), state);
}

function makeAccessToken(ask: Ask, kind: string, name: string): Fields {
  const { state, fields } = ask;
  const holder = holderOf(ask, kind, name);
  const mayMake = state.roleOf(ask.person, holder) >= (kind === "groups" ? OWNER : MAINTAINER);
  const expires_at = required(fields, "expires_at");
  required(fields, "name");
  required(fields, "scopes");
  if (!state.settings.access_tokens || !mayMake) {
    throw new Refusal(
      400,
      `400 Bad request - User does not have permission to create ${kind.slice(0, -1)} access token`,
    );
  }
  if (!(Date.parse(expires_at) <= Date.now() + TOKEN_LIFE_MAX_MS)) {
    throw new Refusal(400, "400 Bad request - Expiration date is too far ahead");
  }
  const id = state.nextId();
  const username = `${kind.slice(0, -1)}_${id}_bot_${randomBytes(8).toString("hex")}`;
  const roles = { [holder]: Number(fields.access_level ?? MAINTAINER) };
  const token = `glpat-${randomBytes(15).toString("base64url")}`;
  state.people[username] = { id, username, roles, bot: true };
  state.tokens[token] = { username, scopes: fields.scopes as string[], expires_at };
  return { id, user_id: id, expires_at, token };
}

function showBranch(ask: Ask, project: Project, name: string): Fields {
  const { state, person } = ask;
  const id = found(state.tipOf(project, name) || undefined, "Branch");
  const isDefault = name === state.defaultBranch(project);
  const can_push = state.roleOf(person, project.path) >= (isDefault ? MAINTAINER : DEVELOPER);
  return { name, commit: { id }, default: isDefault, protected: isDefault, can_push };
}

export function showCommit(state: State, project: Project, sha: string): Fields {
  const shown = state.git(project, "log", "-1", "--format=%H%n%P%n%B", sha, "--");
  const [id, parents = "", ...message] = found(shown || undefined, "Commit").split("\n");
  return { id, parent_ids: parents.split(" ").filter(Boolean), message: message.join("\n") };
}

export const PROJECTS: Routes = {
  "GET /user": ({ state, person }) => ({
    ...state.userOf(person.username),
    email: person.email ?? `${person.username}@example.com`,
    confirmed_at: person.unconfirmed ? null : "2020-01-01T00:00:00.000Z",
    bot: Boolean(person.bot),
    ...(person.admin && { is_admin: true }),
  }),
  "GET /user/emails": () => [{ id: 1, email: "claimed@example.org", confirmed_at: null }],
  "GET /users": ({ state, fields }) =>
    Object.keys(state.people)
      .filter((it) => it === required(fields, "username").toLowerCase())
      .map((it) => state.userOf(it)),
  "GET /users/:id": ({ state }, id) => {
    const person = Object.values(state.people).find((it) => it.id === Number(id));
    return { ...state.userOf(found(person, "User").username), bot: Boolean(person?.bot) };
  },
  "GET /personal_access_tokens/self": ({ token: { scopes, expires_at = null } }) => ({
    scopes,
    expires_at,
  }),
  "POST /applications": ({ state, person, fields }) => {
    if (!person.admin) {
      throw new Refusal(403, "403 Forbidden");
    }
    const [application_id, secret] = [randomBytes(32).toString("hex"), `gloas-${state.nextId()}`];
    const [callback_url, scopes] = [required(fields, "redirect_uri"), required(fields, "scopes")];
    state.applications.push({ application_id, secret, callback_url, scopes });
    return { application_name: required(fields, "name"), application_id, secret, callback_url };
  },

  "GET /projects": ({ state, person, fields }) =>
    state
      .allProjects()
      .filter((it) => state.roleOf(person, it.path) >= Number(fields.min_access_level ?? GUEST))
      .map((it) => showProject(state, it)),
  "GET /projects/:id": (ask, id) => showProject(ask.state, projectOf(ask, id, GUEST)),
  "GET /groups/:id": (ask, id) => ({ full_path: holderOf(ask, "groups", id) }),
  "GET /groups/:id/projects": (ask, id) => {
    const group = holderOf(ask, "groups", id);
    const isDeep = ask.fields.include_subgroups === "true";
    return ask.state
      .allProjects()
      .filter(
        ({ path }) => within(path, group) && (isDeep || !path.includes("/", group.length + 1)),
      )
      .map((it) => showProject(ask.state, it));
  },
  "GET /:kind/:id/members/all/:user": (ask, kind, id, user) => {
    const { state } = ask;
    const holder = holderOf(ask, kind, id);
    const person = Object.values(state.people).find((it) => it.id === Number(user));
    const access_level = person ? state.roleOf(person, holder) : 0;
    if (!person || !access_level) {
      throw new Refusal(404, "404 Not found");
    }
    return { ...state.userOf(person.username), access_level };
  },
  "POST /:kind/:id/access_tokens": makeAccessToken,
  "GET /:kind/:id/hooks": (ask, kind, id) => {
    const holder = hookHolderOf(ask, kind, id);
    return ask.state.hooks
      .filter((it) => it.holder === holder)
      .map((it) => showHook(it, ask.state));
  },
  "POST /:kind/:id/hooks": (ask, kind, id) => {
    const [holder, url] = [hookHolderOf(ask, kind, id), required(ask.fields, "url")];
    const hook = { id: ask.state.nextId(), holder, url, push_events: true };
    const shown = editHook(ask, hook);
    ask.state.hooks.push(hook);
    return shown;
  },
  "PUT /:kind/:id/hooks/:hook": (ask, kind, id, hook) => {
    const holder = hookHolderOf(ask, kind, id);
    const own = ask.state.hooks.find((it) => it.id === Number(hook) && it.holder === holder);
    return editHook(ask, found(own, "Hook"));
  },

  "GET /projects/:id/repository/branches": (ask, id) => {
    const project = projectOf(ask, id, REPORTER);
    const names = ask.state.git(project, "branch", "--format=%(refname:short)").split("\n");
    return names.filter(Boolean).map((it) => showBranch(ask, project, it));
  },
  "GET /projects/:id/repository/branches/:name": (ask, id, name) =>
    showBranch(ask, projectOf(ask, id, REPORTER), name),
  "GET /projects/:id/repository/commits/:sha": (ask, id, sha) =>
    showCommit(ask.state, projectOf(ask, id, REPORTER), sha),
  "GET /projects/:id/repository/tree": (ask, id) => {
    const tree = `HEAD:${ask.fields.path ?? ""}`;
    const names = ask.state.git(projectOf(ask, id, REPORTER), "ls-tree", "--name-only", tree);
    return found(names || undefined, "Tree")
      .split("\n")
      .map((name) => ({ name }));
  },
  "GET /projects/:id/repository/files/:path": (ask, id, path) => {
    const project = projectOf(ask, id, REPORTER);
    if (!ask.fields.ref) {
      throw badParameter("ref is missing, ref is empty");
    }
    const text = found(ask.state.gitOutput(project, "show", `${ask.fields.ref}:${path}`), "File");
    return { file_path: path, encoding: "base64", content: Buffer.from(text).toString("base64") };
  },
};
