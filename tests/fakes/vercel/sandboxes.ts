// A sandbox is a lasting name, with the settings of its next session.
import { setTimeout as sleep } from "node:timers/promises";
import { allowOnly, asObject, asString, demand, type Fields } from "../shared/json";
import { readPolicy } from "./network";
import { dropSession, exposePorts, showSession, startSession } from "./sessions";
import { type Config, newId, PLANS, PROJECT_ID, refuse, type Sandbox, type State } from "./state";

const PORTS_MAX = 15;
const TAGS_MAX = 5;
const SETTLE_POLL_MS = 20;
const CHANGEABLE = [
  ...["ports", "timeout", "resources", "persistent"],
  ...["networkPolicy", "tags", "snapshotExpiration"],
];
const DEFAULTS: Config = {
  timeout: 5 * 60_000,
  vcpus: 2,
  ports: [],
  policy: { mode: "allow-all" },
  persistent: true,
  env: {},
  tags: {},
  snapshotExpiration: 7 * 24 * 3_600_000,
};

function asWhole(value: unknown, path: string, min: number, max: number): number {
  const whole = typeof value === "number" && Number.isInteger(value);
  demand(whole && value >= min && value <= max, `${path}: must be from ${min} to ${max}`);
  return value;
}

export function asTexts(value: unknown, path: string): Record<string, string> {
  const entries = Object.entries(asObject(value, path));
  return Object.fromEntries(entries.map(([key, it]) => [key, asString(it, `${path}.${key}`)]));
}

function readConfig(state: State, body: Fields, old: Config): Config {
  const plan = PLANS[state.settings.plan];
  const { ports, timeout, persistent, env, tags, snapshotExpiration } = { ...old, ...body };
  const resources = asObject(body.resources ?? { vcpus: old.vcpus }, "resources");
  allowOnly(resources, ["vcpus"], "resources");
  demand(Array.isArray(ports) && ports.length <= PORTS_MAX, `ports: at most ${PORTS_MAX}`);
  demand(Object.keys(tags).length <= TAGS_MAX, `tags: at most ${TAGS_MAX}`);
  demand(typeof persistent === "boolean", "persistent: must be a boolean");
  return {
    timeout: asWhole(timeout, "timeout", 1, plan.timeout),
    vcpus: asWhole(resources.vcpus, "resources.vcpus", 1, plan.vcpus),
    ports: ports.map((port) => asWhole(port, "ports", 1, 65535)),
    policy: body.networkPolicy
      ? readPolicy(asObject(body.networkPolicy, "networkPolicy"))
      : old.policy,
    persistent,
    env: asTexts(env, "env"),
    tags: asTexts(tags, "tags"),
    snapshotExpiration: asWhole(snapshotExpiration, "snapshotExpiration", 0, 2 ** 53),
  };
}

export function checkProject(id: unknown): void {
  demand(id, "the project is required");
  if (id !== PROJECT_ID) {
    refuse(404, "not_found", "Project not found");
  }
}

export function showSandbox(state: State, sandbox: Sandbox): Fields {
  const { config, ...rest } = sandbox;
  const { persistent, timeout, vcpus, tags, policy: networkPolicy } = config;
  const { status } = state.session(sandbox.currentSessionId);
  return {
    ...rest,
    persistent,
    timeout,
    vcpus,
    tags,
    networkPolicy,
    status,
    updatedAt: Date.now(),
  };
}

export function showWhole(state: State, sandbox: Sandbox): Fields {
  const session = state.session(sandbox.currentSessionId);
  const { routes } = session;
  return { sandbox: showSandbox(state, sandbox), session: showSession(session), routes };
}

function usable(state: State, id: string, status: number): string {
  return state.usableSnapshot(id)?.id ?? refuse(status, "snapshot_not_found", "Snapshot not found");
}

function readSource(state: State, body: Fields): string | undefined {
  if (!body.source) {
    return undefined;
  }
  const source = asObject(body.source, "source");
  demand(source.type === "snapshot", "source.type: the stand-in has only snapshots");
  allowOnly(source, ["type", "snapshotId"], "source");
  demand(!body.image, "image: not allowed with a snapshot");
  return usable(state, asString(source.snapshotId, "source.snapshotId"), 404);
}

const creating = new Set<string>();

export async function createSandbox(state: State, body: Fields): Promise<Sandbox> {
  allowOnly(body, [...CHANGEABLE, "projectId", "name", "source", "image", "env"], "body");
  checkProject(body.projectId);
  const name = asString(body.name ?? newId("sandbox").replace("_", "-"), "name");
  demand(/^[a-z0-9-]{1,63}$/.test(name), "name: must be lower-case letters, digits and hyphens");
  if (state.sandboxes.has(name) || creating.has(name)) {
    refuse(409, "conflict", "A sandbox with this name already exists");
  }
  const sandbox: Sandbox = {
    name,
    createdAt: Date.now(),
    config: readConfig(state, body, DEFAULTS),
    currentSessionId: "",
    currentSnapshotId: readSource(state, body),
  };
  creating.add(name);
  await startSession(state, sandbox).finally(() => creating.delete(name));
  state.sandboxes.set(name, sandbox);
  return sandbox;
}

/** Whether it had to. */
export async function resumeSandbox(state: State, sandbox: Sandbox): Promise<boolean> {
  const status = () => state.session(sandbox.currentSessionId).status;
  while (status() === "stopping" || status() === "snapshotting") {
    await sleep(SETTLE_POLL_MS);
  }
  if (status() === "running") {
    return false;
  }
  usable(state, sandbox.currentSnapshotId ?? "", 410);
  await startSession(state, sandbox);
  return true;
}

export async function updateSandbox(state: State, sandbox: Sandbox, body: Fields): Promise<void> {
  allowOnly(body, [...CHANGEABLE, "currentSnapshotId"], "body");
  sandbox.config = readConfig(state, body, sandbox.config);
  if (body.currentSnapshotId) {
    const id = asString(body.currentSnapshotId, "currentSnapshotId");
    sandbox.currentSnapshotId = usable(state, id, 404);
  }
  const session = state.session(sandbox.currentSessionId);
  if (session.status === "running") {
    await exposePorts(session, sandbox.config.ports);
  }
}

export async function deleteSandbox(state: State, sandbox: Sandbox): Promise<void> {
  const session = state.session(sandbox.currentSessionId);
  state.sandboxes.delete(sandbox.name);
  if (session.status === "running") {
    await dropSession(state, session);
  }
}
