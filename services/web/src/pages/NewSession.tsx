import { BookMarked, GitBranch } from "lucide";
import type { VNode } from "preact";
import { useId, useRef } from "preact/hooks";
import { post, randomKey, url } from "../api/client";
import type { Session } from "../api/types";
import { Composer, type Message } from "../composer/Composer";
import { ModelPicker } from "../composer/ModelPicker";
import { sentence } from "../lib/format";
import { useGet, useList, useSettled } from "../lib/loading";
import { go, useTitle } from "../lib/router";
import { keep, recall, useKept } from "../lib/storage";
import { useViewer } from "../lib/viewer";
import { PUBLISH_CHOICES } from "../session/actions";
import { FirstRun } from "../settings/Setup";
import { BackToInbox } from "../ui/Brand";
import { Picker, Suggestions } from "../ui/fields";
import { Icon } from "../ui/Icon";

const TYPING_PAUSE_MS = 400;

const POLICIES = {
  free: { label: "Never ask", policy: undefined },
  push: { label: "Ask before pushing", policy: { approve_push: true } },
  commands: {
    label: "Ask before commands",
    policy: { approve_push: true, rules: [{ tool: "bash", action: "ask" }] },
  },
  reads: { label: "Read only", policy: { read_only: true } },
};
const POLICY_LABELS = Object.fromEntries(
  Object.entries(POLICIES).map(([name, { label }]) => [name, label]),
);

interface Branches {
  default_branch: string;
  branches: string[];
}

/** The same for the same message on the same terms, also after a reload. */
function keyForSession(messageKey: string, terms: object): string {
  const request = JSON.stringify([messageKey, terms]);
  const last = recall("session key", { request: "", key: "" }, "sessionStorage");
  const key = last.request === request ? last.key : randomKey();
  keep("session key", { request, key }, "sessionStorage");
  return key;
}

export function NewSession(): VNode {
  const { isAdmin } = useViewer();
  const [repo, setRepo] = useKept("repo", "");
  const [base, setBase] = useKept("base", "", "sessionStorage");
  const [model, setModel] = useKept("model", "");
  const [effort, setEffort] = useKept("effort", "");
  const [publish, setPublish] = useKept("publish", "pr");
  const [policy, setPolicy] = useKept("policy", "free");
  const made = useRef({ terms: "", id: "" });
  const ids = useId();
  const typed = useSettled(repo.trim(), TYPING_PAUSE_MS);
  const repos = useList<{ repo: string }>(url`/v1/repos?q=${typed}`, "repos", { lingers: true });
  const names = repos.data?.map((each) => each.repo) ?? [];
  const whole = typed.includes("/") && (names.includes(typed) || names.length === 0);
  const branches = useGet<Branches>(whole ? url`/v1/branches?repo=${typed}` : null);
  useTitle("New session");

  const send = async (message: Message, key: string) => {
    const inRepo = repo.trim() && {
      repo: repo.trim(),
      base: base.trim() || null,
      publish: publish === "draft" ? "pr" : publish,
      draft: publish === "draft",
    };
    const terms = {
      ...inRepo,
      model: model || null,
      effort: effort || null,
      policy: POLICIES[policy as keyof typeof POLICIES]?.policy,
    };
    // A message that was refused is sent again to the same session.
    if (made.current.terms !== JSON.stringify(terms)) {
      const { id } = await post<Session>("/v1/sessions", terms, keyForSession(key, terms));
      made.current = { terms: JSON.stringify(terms), id };
    }
    const { id } = made.current;
    await post(url`/v1/sessions/${id}/messages`, message, `${id}-${key}`);
    setBase("");
    go(url`/sessions/${id}`);
  };
  return (
    <main class="page">
      <div class="column start">
        <header>
          <BackToInbox />
          <h1>What should the agent work on?</h1>
        </header>
        <div class="place">
          <label>
            <Icon of={BookMarked} />
            <input
              aria-label="Repository"
              placeholder="Repository (optional)"
              list={`${ids}-repos`}
              autocapitalize="off"
              spellcheck={false}
              value={repo}
              onInput={(event) => {
                setRepo(event.currentTarget.value);
                setBase("");
              }}
            />
          </label>
          <label>
            <Icon of={GitBranch} />
            <input
              aria-label="Branch"
              placeholder={branches.data?.default_branch ?? "Default branch"}
              list={`${ids}-branches`}
              autocapitalize="off"
              spellcheck={false}
              disabled={!repo.trim()}
              value={base}
              onInput={(event) => setBase(event.currentTarget.value)}
            />
          </label>
          <Suggestions id={`${ids}-repos`} of={names} />
          <Suggestions id={`${ids}-branches`} of={branches.data?.branches} />
        </div>
        <Composer placeholder="Describe a change, a bug or a question" send={send}>
          <ModelPicker value={model} effort={effort} onPick={setModel} onPickEffort={setEffort} />
          {repo.trim() && (
            <Picker
              label="Publishing"
              value={publish}
              choices={PUBLISH_CHOICES}
              onPick={setPublish}
            />
          )}
          <Picker label="Approvals" value={policy} choices={POLICY_LABELS} onPick={setPolicy} />
        </Composer>
        <p class="warn" role="status">
          {branches.error && sentence(branches.error)}
        </p>
        {isAdmin && <FirstRun />}
      </div>
    </main>
  );
}
