// A session is one run of a sandbox's machine. Stopping it may leave a snapshot.
import { mkdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { allowOnly, demand, type Fields } from "../shared/json";
import { CWD, Machine, onDisk } from "./machine";
import { newId, PLANS, type Sandbox, type Session, type Snapshot, type State } from "./state";

const REGION = "iad1";
const MEMORY_PER_VCPU_MB = 2048;

export function showSession(session: Session): Fields {
  const { id, status, createdAt, sourceSnapshotId } = session;
  const { vcpus, timeout, policy } = session.config;
  const times = { createdAt, requestedAt: createdAt, startedAt: createdAt, updatedAt: Date.now() };
  const size = { vcpus, memory: vcpus * MEMORY_PER_VCPU_MB, region: REGION };
  return {
    id,
    status,
    timeout,
    sourceSnapshotId,
    cwd: CWD,
    networkPolicy: policy,
    ...size,
    ...times,
  };
}

export function showSnapshot({ name: _, ...snapshot }: Snapshot): Fields {
  return { ...snapshot, region: REGION, updatedAt: snapshot.createdAt };
}

export function snapshotFolder(state: State, id: string): string {
  return `${state.root}/snapshots/${id}`;
}

function armTimeout(state: State, session: Session): void {
  clearTimeout(session.timer);
  const left = session.createdAt + session.config.timeout - Date.now();
  session.timer = setTimeout(() => stopSession(state, session), left);
}

export async function exposePorts(session: Session, ports: number[]): Promise<void> {
  for (const port of ports.filter((it) => !session.routes.some((route) => route.port === it))) {
    const url = await session.machine.expose(port);
    session.routes.push({ url, subdomain: newId("sb").replace("_", "-"), port });
  }
}

export async function startSession(state: State, sandbox: Sandbox): Promise<void> {
  const id = newId("sbx");
  const source = sandbox.currentSnapshotId;
  const session: Session = {
    id,
    sandbox,
    status: "running",
    createdAt: Date.now(),
    config: { ...sandbox.config },
    sourceSnapshotId: source,
    machine: new Machine(`${state.root}/${id}`),
    routes: [],
  };
  const policy = () => session.config.policy;
  await session.machine.boot(
    source && snapshotFolder(state, source),
    state.settings.missing,
    policy,
  );
  await exposePorts(session, sandbox.config.ports);
  armTimeout(state, session);
  state.sessions.set(id, session);
  sandbox.currentSessionId = id;
}

async function halt(state: State, session: Session, status: Session["status"]): Promise<void> {
  clearTimeout(session.timer);
  session.status = status;
  await session.machine.halt();
  await sleep(state.settings.settle_ms);
}

async function keepDisk(state: State, session: Session, expiration: number): Promise<Snapshot> {
  const id = newId("snap");
  mkdirSync(snapshotFolder(state, ""), { recursive: true });
  await onDisk("mv", session.machine.disk, snapshotFolder(state, id));
  const snapshot: Snapshot = {
    id,
    name: session.sandbox.name,
    sourceSessionId: session.id,
    status: "created",
    sizeBytes: Number.parseInt(await onDisk("du", "-sb", snapshotFolder(state, id)), 10),
    createdAt: Date.now(),
    expiresAt: expiration ? Date.now() + expiration : undefined,
  };
  state.snapshots.set(id, snapshot);
  session.sandbox.currentSnapshotId = id;
  session.status = "stopped";
  return snapshot;
}

/** As when its host breaks down: the files are lost. */
export async function dropSession(state: State, session: Session): Promise<void> {
  await halt(state, session, "failed");
  await onDisk("rm", "-rf", session.machine.disk);
}

export async function stopSession(state: State, session: Session): Promise<Snapshot | undefined> {
  const { persistent, snapshotExpiration } = session.sandbox.config;
  await halt(state, session, "stopping");
  if (persistent) {
    return keepDisk(state, session, snapshotExpiration);
  }
  await onDisk("rm", "-rf", session.machine.disk);
  session.status = "stopped";
  return undefined;
}

export async function snapshotSession(state: State, session: Session, body: Fields) {
  allowOnly(body, ["expiration"], "body");
  const expiration = body.expiration ?? session.sandbox.config.snapshotExpiration;
  demand(typeof expiration === "number" && expiration >= 0, "expiration: must be milliseconds");
  await halt(state, session, "snapshotting");
  return keepDisk(state, session, expiration);
}

export function extendSession(state: State, session: Session, body: Fields): void {
  allowOnly(body, ["duration"], "body");
  demand(typeof body.duration === "number" && body.duration > 0, "duration: must be positive");
  const timeout = session.config.timeout + body.duration;
  demand(timeout <= PLANS[state.settings.plan].timeout, "duration: over the plan's limit");
  session.config.timeout = timeout;
  armTimeout(state, session);
}
