// Webhooks, by GitLab's lib/gitlab/data_builder and lib/gitlab/hook_data, and the examples in its
// client-go. They are signed by the library of Standard Webhooks, which GitLab follows.
import { randomUUID } from "node:crypto";
import { Webhook } from "standardwebhooks";
import type { Fields } from "../shared/json";
import { type Hook, type Project, type State, within } from "./state";

const EVENTS = {
  push: ["Push Hook", "push_events"],
  issue: ["Issue Hook", "issues_events"],
  confidential_issue: ["Confidential Issue Hook", "confidential_issues_events"],
  note: ["Note Hook", "note_events"],
  confidential_note: ["Confidential Note Hook", "confidential_note_events"],
  merge_request: ["Merge Request Hook", "merge_requests_events"],
  pipeline: ["Pipeline Hook", "pipeline_events"],
} as const;

let queue = Promise.resolve();

async function deliver(state: State, hook: Hook, event: string, body: string): Promise<void> {
  const id = randomUUID();
  const now = new Date();
  const headers: Record<string, string> = {
    "content-type": "application/json",
    "x-gitlab-event": event,
    "idempotency-key": id,
  };
  if (hook.token) {
    headers["x-gitlab-token"] = String(hook.token);
  }
  if (hook.signing_token) {
    headers["webhook-id"] = id;
    headers["webhook-timestamp"] = String(Math.floor(now.getTime() / 1000));
    headers["webhook-signature"] = new Webhook(String(hook.signing_token)).sign(id, now, body);
  }
  const sent = { method: "POST", headers, body: state.settings.tampers ? `${body} ` : body };
  for (let left = state.settings.sendings; left > 0; left--) {
    const answer = await fetch(hook.url, sent).catch(() => undefined);
    await answer?.arrayBuffer();
    state.deliveries.push({ status: answer?.status ?? 0 });
  }
}

/** Resolves once every webhook so far has been answered. */
export function delivered(): Promise<void> {
  return queue;
}

export function announce(
  state: State,
  project: Project,
  type: keyof typeof EVENTS,
  username: string,
  more: Fields,
): void {
  const [event, option] = EVENTS[type];
  const body = JSON.stringify({
    object_kind: type.replace("confidential_", ""),
    event_type: type,
    user: { id: state.people[username]?.id, name: username, username, email: "[REDACTED]" },
    project: {
      id: project.id,
      web_url: `${state.url}/${project.path}`,
      path_with_namespace: project.path,
      default_branch: state.defaultBranch(project),
    },
    ...more,
  });
  const covers = ({ holder }: Hook) =>
    state.settings.plan === "premium" ? within(project.path, holder) : project.path === holder;
  for (const hook of state.hooks.filter((it) => it[option] && covers(it))) {
    queue = queue.then(() => deliver(state, hook, event, body));
  }
}
