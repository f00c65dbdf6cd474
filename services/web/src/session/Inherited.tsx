// A fork's own log begins at the fork, so the turns before it are read from its source.
import { ChevronRight, GitFork } from "lucide";
import type { VNode } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { url } from "../api/client";
import { readHistory } from "../api/follow";
import { Rows } from "../conversation/RowView";
import { SettingContext } from "../conversation/setting";
import { Transcript } from "../conversation/Transcript";
import { useLoaded } from "../lib/loading";
import { Link } from "../lib/router";
import { Icon } from "../ui/Icon";
import { Awaiting } from "../ui/parts";

export function Inherited({ source, turn }: { source: string; turn: number }): VNode {
  const [open, setOpen] = useState(false);
  const own = useContext(SettingContext);
  const setting = useMemo(
    () => ({ ...own, session: source, rewind: undefined, fork: undefined }),
    [own, source],
  );
  const rows = useLoaded(open ? source : null, async (signal) => {
    const transcript = new Transcript();
    await readHistory(url`/v1/sessions/${source}/events`, 0, signal, (event) =>
      transcript.take(event),
    );
    const lineage = transcript.lineage(turn);
    return transcript.rows.filter((row) => row.turn && lineage.has(row.turn));
  });
  return (
    <div class="call">
      <button type="button" class="fold" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon of={GitFork} />
        <span class="subject words">Forked at the end of turn {turn}</span>
        <Icon of={ChevronRight} class="chevron" />
      </button>
      {open && (
        <div class="nested">
          <Link href={url`/sessions/${source}`}>Open the session that it came from</Link>
          <Awaiting data={rows} />
          <SettingContext.Provider value={setting}>
            <Rows rows={rows.data ?? []} turn={turn} />
          </SettingContext.Provider>
        </div>
      )}
    </div>
  );
}
