// The events that the app shows. It ignores any other, as later releases add to them.
import type { Arguments, Failure, Picture, Question, RunStatus, Todo } from "./types";

export interface CommandEnd {
  stdout?: string;
  stderr?: string;
  output?: string;
  exit_code?: number | null;
  ending?: string | null;
  is_error?: boolean;
}

export interface RunResult extends CommandEnd {
  joined_run_id?: string;
  spent?: { tokens: number; cost_usd: number | null };
}

export interface Retry {
  kind: string;
  step: number;
  attempt: number;
  delay_ms: number;
  /** How long the step will keep trying, if this is an outage. */
  patience_ms?: number | null;
  error: Failure;
}

export interface EventData {
  "run.queued": { kind: string; by: string; excerpt?: string };
  "run.started": { kind: string };
  "run.cancelling": object;
  "run.reopened": object;
  "run.finished": { status: RunStatus; result: RunResult | null; error: Failure | null };
  "step.retrying": Retry;
  "message.user": {
    text: string;
    turn: number;
    by: string | null;
    joined_run_id?: string;
    images?: Picture[];
  };
  "message.delta": { part: string; text: string; offset: number; step: number; attempt: number };
  "message.assistant": { step: number; text: string | null; reasoning: string | null };
  "tool.started": { call_id: string; tool: string; arguments: Arguments | null };
  "tool.output": { call_id: string; text: string };
  "tool.finished": CommandEnd & { call_id: string; tool: string; image?: Picture | null };
  "tool.requested": { tool: string; arguments: Arguments | null };
  "exec.requested": { command: string };
  "exec.output": { text: string };
  "check.started": { command: string };
  "check.finished": CommandEnd & { passed: boolean; undone?: string | null };
  "script.finished": CommandEnd & { script: string; failure: string | null };
  "outside_agent.started": { command: string };
  "outside_agent.finished": CommandEnd;
  "subagent.started": { call_id: string; run_id: string };
  "todos.updated": { todos: Todo[] };
  "question.asked": Question;
  "question.answered": {
    id: string;
    approved: boolean | null;
    text: string | null;
    by: string;
    scope?: string;
  };
  "question.withdrawn": { id: string };
  "session.rewound": { turn: number };
  "session.archived": object;
  "session.amended": { model?: string; effort?: string | null };
  "repo.checked_out": { repo: string; base: string; commit: string };
  "repo.synced": { repo: string; commit: string; saved_to: string | null };
  "submodule.skipped": { path: string; reason: string };
  "sandbox.rolled_back": { message: string };
  "snapshot.failed": { error: Failure };
  "network.denied": { host: string; port: number; reason: string };
  "model.images_unseen": { model: string; reason: string };
  "model.fallback": { from: string; to: string; reason: string };
  "context.compacted": { tokens_before: number; tokens_after: number };
  "skill.invoked": { name: string };
  "skill.skipped": { path: string; reason: string };
  "mcp.skipped": { server: string; reason: string };
  "process.requested": { command: string };
  "file.uploaded": { path: string };
  "changes.captured": { changed: boolean; summary: string | null };
  "commit.created": { commit: string; message: string };
  "branch.pushed": { repo: string; branch: string };
  "pull_request.opened": { url: string; number: number };
  "pull_request.updated": { url: string; number: number };
}

export type EventType = keyof EventData;

export type SessionEvent = {
  [T in EventType]: {
    type: T;
    /** A delta has none. */
    seq?: number;
    at: string;
    run_id?: string | null;
    data: EventData[T];
  };
}[EventType];

export type EventOf<T extends EventType> = Extract<SessionEvent, { type: T }>;
