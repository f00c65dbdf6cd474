// The REST API, as on api.vercel.com.
import { demand, type Fields, parseObject } from "../shared/json";
import type { Call } from "../shared/server";
import { Command } from "./commands";
import { makeFolder, readFile, writeFiles } from "./files";
import { onDisk } from "./machine";
import { readPolicy } from "./network";
import * as sandboxes from "./sandboxes";
import * as sessions from "./sessions";
import { refuse, type State, showPage, TEAM_ID } from "./state";

export type Answer = Fields | Buffer | AsyncGenerator<Fields>;

function bodyOf(call: Call): Fields {
  if (call.body.length === 0) {
    return {};
  }
  demand(call.headers["content-type"] === "application/json", "the body must be application/json");
  return parseObject(call.body);
}

async function onCommand(state: State, call: Call, id: string, path: string[]): Promise<Answer> {
  const command = Command.find(state.running(id), path[0] ?? "");
  switch (`${call.method} ${path.slice(1).join("/")}`) {
    case "GET ":
      if (call.url.searchParams.get("wait") === "true") {
        await command.finished();
        state.running(id);
      }
      return command.show();
    case "GET logs":
      return command.logs();
    case "POST kill":
      command.kill(bodyOf(call).signal);
      return command.show();
    case "POST stdin":
      return command.write(bodyOf(call));
    default:
      return refuse(404, "not_found", "No such route");
  }
}

async function onSession(state: State, call: Call, id: string, path: string[]): Promise<Answer> {
  const action = `${call.method} ${path.join("/")}`;
  if (path[0] === "cmd" && path.length > 1) {
    return onCommand(state, call, id, path.slice(1));
  }
  const session = action === "GET " ? state.session(id) : state.running(id);
  const shown = (more: Fields = {}) => ({ ...more, session: sessions.showSession(session) });
  switch (action) {
    case "GET ":
      return shown({ routes: session.routes });
    case "POST cmd": {
      const body = bodyOf(call);
      const command = new Command(session, body);
      return body.wait ? command.follow(!!body.logs) : command.show();
    }
    case "POST fs/write":
      await writeFiles(session, call);
      return {};
    case "POST fs/read":
      return readFile(session, bodyOf(call));
    case "POST fs/mkdir":
      await makeFolder(session, bodyOf(call));
      return {};
    case "POST stop": {
      const snapshot = await sessions.stopSession(state, session);
      const sandbox = sandboxes.showSandbox(state, session.sandbox);
      return shown({ sandbox, snapshot: snapshot && sessions.showSnapshot(snapshot) });
    }
    case "POST snapshot": {
      const snapshot = await sessions.snapshotSession(state, session, bodyOf(call));
      return shown({ snapshot: sessions.showSnapshot(snapshot) });
    }
    case "POST extend-timeout":
      sessions.extendSession(state, session, bodyOf(call));
      return shown();
    case "POST network-policy":
      session.config.policy = readPolicy(bodyOf(call));
      return shown();
    default:
      return refuse(404, "not_found", "No such route");
  }
}

async function onSnapshots(state: State, call: Call, id?: string): Promise<Answer> {
  const query = call.url.searchParams;
  if (!id) {
    sandboxes.checkProject(query.get("project"));
    const all = [...state.snapshots.values()];
    const named = all.filter(({ name }) => name === (query.get("name") ?? name));
    return showPage("snapshots", named.map(sessions.showSnapshot), query);
  }
  const snapshot = state.snapshots.get(id) ?? refuse(404, "not_found", "Snapshot not found");
  if (call.method === "DELETE") {
    demand(snapshot.status === "created", "Snapshot expired or deleted");
    snapshot.status = "deleted";
    await onDisk("rm", "-rf", sessions.snapshotFolder(state, id));
  }
  return { snapshot: sessions.showSnapshot(snapshot) };
}

async function onSandbox(state: State, call: Call, name: string): Promise<Answer> {
  const query = call.url.searchParams;
  sandboxes.checkProject(query.get("projectId"));
  const sandbox = state.sandbox(name);
  if (call.method === "PATCH") {
    await sandboxes.updateSandbox(state, sandbox, bodyOf(call));
  } else if (call.method === "DELETE") {
    await sandboxes.deleteSandbox(state, sandbox);
  } else if (query.get("resume") !== "false") {
    const resumed = await sandboxes.resumeSandbox(state, sandbox);
    return { ...sandboxes.showWhole(state, sandbox), resumed };
  }
  return sandboxes.showWhole(state, sandbox);
}

export async function answer(state: State, call: Call): Promise<Answer> {
  const query = call.url.searchParams;
  if (call.headers.authorization !== `Bearer ${state.token}` || query.get("teamId") !== TEAM_ID) {
    refuse(403, "forbidden", "Not authorized");
  }
  demand(!call.body.includes(state.token), "the token must not be sent to a sandbox");
  if (call.route === "POST /v3/sandboxes") {
    return sandboxes.showWhole(state, await sandboxes.createSandbox(state, bodyOf(call)));
  }
  if (call.route === "GET /v2/sandboxes") {
    sandboxes.checkProject(query.get("project"));
    const shown = [...state.sandboxes.values()]
      .filter(({ name }) => name.startsWith(query.get("namePrefix") ?? ""))
      .map((sandbox) => sandboxes.showSandbox(state, sandbox));
    return showPage("sandboxes", shown, query);
  }
  const [first, id, ...rest] = call.url.pathname.split("/").slice(3);
  if (!call.url.pathname.startsWith("/v2/sandboxes/") || !first) {
    return refuse(404, "not_found", "No such route");
  }
  if (first === "sessions") {
    return onSession(state, call, id ?? "", rest);
  }
  return first === "snapshots" ? onSnapshots(state, call, id) : onSandbox(state, call, first);
}
