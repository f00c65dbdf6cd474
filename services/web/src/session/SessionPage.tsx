import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { url } from "../api/client";
import type { Session } from "../api/types";
import { Conversation } from "../conversation/Conversation";
import { exportMarkdown } from "../conversation/export";
import { type Setting, SettingContext } from "../conversation/setting";
import { useTranscript } from "../conversation/useTranscript";
import { useGet } from "../lib/loading";
import { go, useTitle } from "../lib/router";
import { keep, recall } from "../lib/storage";
import { SidePanel } from "../panels/SidePanel";
import { BackToInbox } from "../ui/Brand";
import { Awaiting } from "../ui/parts";
import { askFork, askRewind } from "./actions";
import { Dock } from "./Dock";
import { Header } from "./Header";
import { Inherited } from "./Inherited";
import { usePeople, useWatchers } from "./people";

const HOLD_UPS: Record<string, string> = {
  waiting: "Waiting for room for a sandbox",
  starting: "Starting the sandbox",
};

/** Where the panel would cover the conversation, it opens only when asked for. */
const ROOMY = matchMedia("(min-width: 1100px)");

export function SessionPage({ id, panel: asked }: { id: string; panel: string | null }): VNode {
  const followed = useTranscript(url`/v1/sessions/${id}/events`);
  const { transcript } = followed;
  const loaded = useGet<Session>(url`/v1/sessions/${id}`, { version: transcript.versions.session });
  const session = loaded.data;
  const people = usePeople(id, transcript.authors);
  const watchers = useWatchers(
    id,
    `${transcript.work?.id} ${transcript.waiting} ${session?.title}`,
  );
  const [sent, setSent] = useState(0);
  const [, redraw] = useState({});
  useTitle(session?.title);

  const panel = asked ?? (ROOMY.matches ? recall("panel", "") : "");
  const showPanel = (name: string) => {
    keep("panel", name);
    go(url`/sessions/${id}` + (name && url`?panel=${name}`), ROOMY.matches || Boolean(panel));
    redraw({});
  };
  const title = session?.title ?? null;
  const acts = people.mayPrompt && !session?.archived_at;
  const credits = transcript.authors.size > 1;
  const setting = useMemo(
    (): Setting => ({
      session: id,
      nameOf: people.nameOf,
      credits,
      mayPrompt: acts,
      rewind: acts ? (turn) => askRewind(id, turn) : undefined,
      fork: people.mayPrompt ? (turn) => askFork(id, title, turn) : undefined,
    }),
    [id, people, credits, acts, title],
  );

  if (!session) {
    return (
      <main class="page">
        <div class="column">
          <BackToInbox />
          <Awaiting data={loaded} />
        </div>
      </main>
    );
  }
  const origin = session.forked_from;
  return (
    <main class={panel ? "session split" : "session"}>
      <div class="talk">
        <Header
          session={session}
          people={people}
          watchers={watchers}
          panelOpen={Boolean(panel)}
          togglePanel={() => showPanel(panel ? "" : "diff")}
          exportLog={() => exportMarkdown(title ?? "Session", transcript, people.nameOf)}
        />
        <SettingContext.Provider value={setting}>
          <Conversation followed={followed} remark={HOLD_UPS[session.sandbox.state]} sent={sent}>
            {origin && <Inherited source={origin.session_id} turn={origin.turn} />}
          </Conversation>
        </SettingContext.Provider>
        <Dock
          session={session}
          transcript={transcript}
          people={people}
          sent={() => setSent(sent + 1)}
        />
      </div>
      <SidePanel
        name={panel}
        show={showPanel}
        session={session}
        transcript={transcript}
        reaches={acts}
        publishes={acts && people.mayOwn && session.repos.length > 0}
      />
    </main>
  );
}
