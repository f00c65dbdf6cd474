import { ExternalLink } from "lucide";
import type { VNode } from "preact";
import { url } from "../api/client";
import { Icon } from "../ui/Icon";
import type { PanelProps } from "./panel";
import { Waking } from "./Waking";

export function TerminalPanel({ session }: PanelProps): VNode {
  const page = url`/sessions/${session.id}/terminal`;
  return (
    <Waking session={session}>
      <div class="bar">
        <span class="spacer muted">bash in the workspace. Shift+Tab leaves it.</span>
        <a
          class="tool"
          href={page}
          target="_blank"
          rel="noopener"
          title="Open one in a new tab"
          aria-label="Open one in a new tab"
        >
          <Icon of={ExternalLink} />
        </a>
      </div>
      <iframe class="terminal" title="Terminal" src={page} />
    </Waking>
  );
}
