// The checklist of what is set up and what is not.
import { Circle, CircleCheck, CircleX, RefreshCw, X } from "lucide";
import type { VNode } from "preact";
import { sentence } from "../lib/format";
import { useList } from "../lib/loading";
import { Link } from "../lib/router";
import { useKept } from "../lib/storage";
import { Icon, IconButton } from "../ui/Icon";
import { Markdown } from "../ui/Markdown";
import { Awaiting } from "../ui/parts";
import { Section } from "./Section";

const LOOKS = {
  ok: { of: CircleCheck, class: "good" },
  missing: { of: Circle },
  failed: { of: CircleX, class: "bad" },
};

interface Check {
  name: string;
  status: keyof typeof LOOKS;
  detail: string;
  remedy: string | null;
}

function Checklist({ checks }: { checks: Check[] }): VNode {
  return (
    <ul class="card checklist">
      {checks.map(({ name, status, detail, remedy }) => (
        <li key={name}>
          <Icon {...LOOKS[status]} />
          <div>
            <strong>{sentence(name)}</strong> <span class="unseen">({status})</span>
            <span class="muted">{sentence(detail)}</span>
            {remedy && status !== "ok" && <Markdown text={sentence(remedy)} />}
          </div>
        </li>
      ))}
    </ul>
  );
}

/** Once it is dismissed, it comes back only for something new. */
export function FirstRun(): VNode | null {
  const checks = useList<Check>("/v1/doctor", "checks").data ?? [];
  const [dismissed, dismiss] = useKept<string[]>("dismissed checks", []);
  const open = checks.filter((check) => check.status !== "ok");
  const marks = open.map(({ name, status }) => `${name} ${status}`);
  return marks.every((mark) => dismissed.includes(mark)) ? null : (
    <section class="first-run" aria-label="Set-up">
      <header class="bar">
        <h2>Not set up yet</h2>
        <Link href="/settings/setup" class="spacer">
          {checks.length - open.length} of {checks.length} checks pass
        </Link>
        <IconButton icon={X} label="Hide this list" onClick={() => dismiss(marks)} />
      </header>
      <Checklist checks={open} />
    </section>
  );
}

export function Setup(): VNode {
  const list = useList<Check>("/v1/doctor", "checks");
  return (
    <Section
      title="Set-up"
      about="Variables take effect when the services start. On the server, outboard doctor also tries each key."
      controls={<IconButton icon={RefreshCw} label="Check again" onClick={list.reload} />}
    >
      <Awaiting data={list} />
      {list.data && <Checklist checks={list.data} />}
    </Section>
  );
}
