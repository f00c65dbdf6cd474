import { Download, FileDiff, RefreshCw } from "lucide";
import type { VNode } from "preact";
import { request, url } from "../api/client";
import { plural } from "../lib/format";
import { useLoaded, useSettled } from "../lib/loading";
import { askPublish } from "../session/actions";
import { Files, Tally, usePatch } from "../ui/Diff";
import { Icon, IconButton } from "../ui/Icon";
import { Awaiting, Empty } from "../ui/parts";
import type { PanelProps } from "./panel";

const PATCH_MAX_BYTES = 20 * 1024 * 1024;
const CHANGES_PAUSE_MS = 700;

async function readPatch(path: string, signal: AbortSignal): Promise<string> {
  const reply = await request(path, { signal });
  if (Number(reply.headers.get("Content-Length")) > PATCH_MAX_BYTES) {
    await reply.body?.cancel();
    throw new Error("The diff is too large to show here. Download it instead.");
  }
  return reply.text();
}

/** The stored patch comes at once. A sandbox that is awake is then asked for a fresh one. */
export function DiffPanel({ session, transcript, publishes }: PanelProps): VNode {
  const path = url`/v1/sessions/${session.id}/diff`;
  const awake = session.sandbox.state === "running";
  const version = useSettled(transcript.versions.files, CHANGES_PAUSE_MS);
  const stored = useLoaded(path, (signal) => readPatch(`${path}?stored=true`, signal), {
    version: awake || version,
  });
  const fresh = useLoaded(awake ? path : null, (signal) => readPatch(path, signal), { version });
  const patch = fresh.data === undefined && !fresh.error ? stored : fresh;
  const files = usePatch(patch.data ?? stored.data);
  return (
    <>
      <div class="bar">
        <span>{files.length > 0 && plural(files.length, "file")}</span>
        <Tally lines={files.flatMap((file) => file.lines)} />
        <span class="spacer muted">{session.base && `against ${session.base}`}</span>
        <IconButton
          icon={RefreshCw}
          label="Look again"
          onClick={awake ? fresh.reload : stored.reload}
        />
        <a
          class="tool"
          href={path}
          download={`${session.id}.patch`}
          title="Download the patch"
          aria-label="Download the patch"
        >
          <Icon of={Download} />
        </a>
        {publishes && files.length > 0 && (
          <button type="button" class="button" onClick={() => askPublish(session)}>
            Publish
          </button>
        )}
      </div>
      <div class="scrolls">
        <Awaiting data={patch} />
        {patch.data === "" && <Empty icon={FileDiff}>No changes yet.</Empty>}
        <Files files={files} />
      </div>
    </>
  );
}
