import { AppWindow, ExternalLink, Play, ScrollText, Square } from "lucide";
import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import { outcome, post, request, url } from "../api/client";
import { useList, useLoaded } from "../lib/loading";
import { useKept } from "../lib/storage";
import { Output } from "../ui/Code";
import { Suggestions, TextField } from "../ui/fields";
import { IconButton } from "../ui/Icon";
import { ask, attempt } from "../ui/overlays";
import { Awaiting, Badge, Empty } from "../ui/parts";
import type { PanelProps } from "./panel";

const LOG_POLL_MS = 2000;
const PROCESS_POLL_MS = 5000;

/** All but the right to navigate the app's own window. */
const FRAME_RIGHTS =
  "allow-scripts allow-same-origin allow-forms allow-popups allow-modals allow-downloads";

interface Process {
  id: string;
  command: string;
  status: string;
}

function Log({ path }: { path: string }): VNode {
  const log = useLoaded(path, async (signal) => (await request(path, { signal })).text(), {
    everyMs: LOG_POLL_MS,
  });
  return (
    <>
      <Awaiting data={log} />
      <Output text={log.data ?? ""} />
    </>
  );
}

function Processes({ session }: { session: string }): VNode {
  const path = url`/v1/sessions/${session}/processes`;
  const list = useList<Process>(path, "processes", { everyMs: PROCESS_POLL_MS });
  const start = () =>
    ask({
      title: "Start a background process",
      body: <TextField name="command" label="Command" placeholder="npm run dev" required />,
      action: "Start",
      submit: (answers) => outcome(post(path, { command: answers("command") })).then(list.reload),
    });
  return (
    <div class="processes">
      {list.data?.map(({ id, command, status }) => (
        <div key={id} class="bar">
          <Badge tone={status === "running" ? "good" : "plain"}>{status}</Badge>
          <code class="spacer">{command}</code>
          <IconButton
            icon={ScrollText}
            label="Show its output"
            onClick={() => ask({ title: command, body: <Log path={path + url`/${id}/log`} /> })}
          />
          {status === "running" && (
            <IconButton
              icon={Square}
              label="Stop it"
              onClick={() => attempt(post(path + url`/${id}/stop`).then(list.reload))}
            />
          )}
        </div>
      ))}
      <div class="bar">
        <span class="spacer muted">Background processes</span>
        <IconButton icon={Play} label="Start a background process" onClick={start} />
      </div>
    </div>
  );
}

export function PreviewPanel({ session }: PanelProps): VNode {
  const path = url`/v1/sessions/${session.id}/previews`;
  const usual = useList<{ port: number }>(path, "previews");
  const [port, setPort] = useKept(`port ${session.id}`, "3000", "sessionStorage");
  const [shown, setShown] = useState<{ link: string; at: number }>();
  const listId = useId();
  const link = async () => (await post<{ link: string }>(path, { port: Number(port) })).link;
  const show = (event: SubmitEvent) => {
    event.preventDefault();
    attempt(link().then((made) => setShown({ link: made, at: Date.now() })));
  };
  return (
    <>
      <form class="bar" onSubmit={show}>
        <label class="check">
          Port
          <input
            class="port"
            list={listId}
            inputMode="numeric"
            pattern="[0-9]{1,5}"
            required
            value={port}
            onInput={(event) => setPort(event.currentTarget.value)}
          />
        </label>
        <Suggestions id={listId} of={usual.data?.map((preview) => String(preview.port))} />
        <button type="submit" class="button">
          {shown ? "Reload" : "Show"}
        </button>
        <span class="spacer" />
        <IconButton
          icon={ExternalLink}
          label="Open in a new tab"
          onClick={() => attempt(link().then((made) => open(made, "_blank", "noopener")))}
        />
      </form>
      {shown ? (
        <iframe
          key={shown.at}
          class="preview"
          title="Preview"
          src={shown.link}
          sandbox={FRAME_RIGHTS}
        />
      ) : (
        <Empty icon={AppWindow}>
          Ask the agent to start a server, or start one below, and show its port.
        </Empty>
      )}
      <Processes session={session.id} />
    </>
  );
}
