// Small pieces that many pages use.
import { Check, Copy, type IconNode } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { safeUrl, sentence } from "../lib/format";
import type { List, Loaded } from "../lib/loading";
import { Icon, IconButton, Spinner } from "./Icon";
import { ask, notify } from "./overlays";

const COPIED_MS = 1500;

export type Tone = "plain" | "good" | "bad" | "warn" | "busy";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: string }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

const STATUS_TONES: Record<string, Tone> = {
  running: "busy",
  waiting: "warn",
  succeeded: "good",
  failed: "bad",
};

/** For a run, or what stands for one. */
export function StatusBadge({ of }: { of: string }): VNode {
  return <Badge tone={STATUS_TONES[of]}>{sentence(of)}</Badge>;
}

/** A link out of the app. One of a scheme that could run something stays text. */
export function Outside(props: { href?: string | null; children: ComponentChildren }): VNode {
  const href = safeUrl(props.href);
  return href ? (
    <a href={href} target="_blank" rel="noopener noreferrer">
      {props.children}
    </a>
  ) : (
    <span>{props.children}</span>
  );
}

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }): VNode {
  const [copied, setCopied] = useState(false);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
      setTimeout(() => setCopied(false), COPIED_MS);
    } catch {
      notify("This browser does not allow copying here. Select the text instead.");
    }
  };
  return <IconButton icon={copied ? Check : Copy} label={label} onClick={copy} />;
}

export function Copyable({ label, value }: { label: string; value: string }): VNode {
  return (
    <div class="copyable">
      <input readOnly aria-label={label} value={value} onFocus={(e) => e.currentTarget.select()} />
      <CopyButton text={value} />
    </div>
  );
}

/** Shows what the API gives out only once. */
export function reveal(title: string, value: string, remark: string): void {
  const body = (
    <>
      <Copyable label={title} value={value} />
      <p class="muted">{remark}</p>
    </>
  );
  ask({ title, body });
}

export function Empty(props: { icon?: IconNode; children: ComponentChildren }): VNode {
  return (
    <div class="empty">
      {props.icon && <Icon of={props.icon} />}
      {props.children}
    </div>
  );
}

/** What stands in for data that has not come; nothing once it has, unless a reload has failed. */
export function Awaiting({ data }: { data: Loaded<unknown> }): VNode | null {
  if (data.error) {
    return (
      <p class="problem" role="alert">
        {sentence(data.error)}{" "}
        <button type="button" class="link" onClick={data.reload}>
          Try again
        </button>
      </p>
    );
  }
  return data.data === undefined ? (
    <div class="empty pending" role="status" aria-label="Loading">
      <Spinner />
    </div>
  ) : null;
}

export function More({ of }: { of: List<unknown> }): VNode | null {
  return of.more ? (
    <button type="button" class="more" onClick={of.more}>
      Show more
    </button>
  ) : null;
}

export function saveFile(name: string, content: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "text/plain" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
