// What the stand-in remembers, and what a test may change.
import { randomBytes } from "node:crypto";
import type { Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import type { Machine } from "./machine";
import type { Policy } from "./network";

export const TEAM_ID = "team_standin";
export const PROJECT_ID = "prj_standin";
const MINUTE_MS = 60_000;
export const PLANS = {
  hobby: { timeout: 45 * MINUTE_MS, vcpus: 4 },
  pro: { timeout: 24 * 60 * MINUTE_MS, vcpus: 8 },
};

export interface Settings {
  plan: keyof typeof PLANS;
  /** Programs of /usr/bin that new machines lack. */
  missing: string[];
  /** How long a session is "stopping" or "snapshotting", at the least. */
  settle_ms: number;
}

export interface Fault {
  /** A regular expression for the method and the path, and text that the body must have. */
  match: string;
  body?: string;
  /** How often it strikes; once by default. */
  times?: number;
  status?: number;
  code?: string;
  headers?: Record<string, string>;
  /** The request takes effect first, and only its answer is replaced. */
  after?: boolean;
  /** In place of a status: a stream ends halfway through this line, counted from 0. */
  cut?: number;
  /** In place of a status: the answer never comes. */
  hang?: boolean;
}

export interface Config {
  timeout: number;
  vcpus: number;
  ports: number[];
  policy: Policy;
  persistent: boolean;
  env: Record<string, string>;
  tags: Record<string, string>;
  snapshotExpiration: number;
}

export interface Sandbox {
  name: string;
  createdAt: number;
  config: Config;
  currentSessionId: string;
  currentSnapshotId?: string;
}

export interface Session {
  id: string;
  sandbox: Sandbox;
  status: "running" | "stopping" | "snapshotting" | "stopped" | "failed";
  createdAt: number;
  config: Config;
  sourceSnapshotId?: string;
  machine: Machine;
  routes: { url: string; subdomain: string; port: number }[];
  timer?: NodeJS.Timeout;
}

export interface Snapshot {
  id: string;
  name: string;
  sourceSessionId: string;
  status: "created" | "deleted";
  sizeBytes: number;
  createdAt: number;
  expiresAt?: number;
}

export function refuse(status: number, code: string, message: string): never {
  throw new Refusal(status, message, { code });
}

export function newId(prefix: string): string {
  return `${prefix}_${randomBytes(12).toString("hex")}`;
}

export class State {
  readonly settings: Settings = { plan: "hobby", missing: [], settle_ms: 0 };
  readonly sandboxes = new Map<string, Sandbox>();
  readonly sessions = new Map<string, Session>();
  readonly snapshots = new Map<string, Snapshot>();
  readonly requests: string[] = [];
  faults: Fault[] = [];

  constructor(
    readonly root: string,
    readonly token: string,
  ) {}

  /** Notes a request, and returns the fault that strikes it. */
  admit(route: string, body: Buffer): Fault | undefined {
    this.requests.push(route);
    const fault = this.faults.find(
      (it) => new RegExp(it.match).test(route) && body.includes(it.body ?? ""),
    );
    if (fault) {
      fault.times = (fault.times ?? 1) - 1;
      this.faults = this.faults.filter((it) => it.times !== 0);
    }
    return fault;
  }

  sandbox(name: string): Sandbox {
    return this.sandboxes.get(name) ?? refuse(404, "not_found", "Sandbox not found");
  }

  session(id: string): Session {
    return this.sessions.get(id) ?? refuse(404, "not_found", "Session not found");
  }

  running(id: string): Session {
    const session = this.session(id);
    if (session.status === "stopping" || session.status === "snapshotting") {
      refuse(422, `sandbox_${session.status}`, `Sandbox is ${session.status}`);
    }
    return session.status === "running"
      ? session
      : refuse(410, "sandbox_stopped", "Sandbox has stopped");
  }

  /** Only one that a machine can start from. */
  usableSnapshot(id: string): Snapshot | undefined {
    const snapshot = this.snapshots.get(id);
    const expired = (snapshot?.expiresAt ?? Number.POSITIVE_INFINITY) <= Date.now();
    return snapshot?.status === "created" && !expired ? snapshot : undefined;
  }
}

export function showPage(key: string, items: Fields[], query: URLSearchParams): Fields {
  const sorted = query.get("sortOrder") === "asc" ? items : [...items].reverse();
  const start = Number(query.get("cursor") ?? 0);
  const end = start + Number(query.get("limit") ?? 20);
  const page = sorted.slice(start, end);
  return {
    [key]: page,
    pagination: { count: page.length, next: end < sorted.length ? String(end) : null },
  };
}
