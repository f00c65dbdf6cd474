import { ChevronRight } from "lucide";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { plural, revealed } from "../lib/format";
import { type DiffLine, type FileDiff, parsePatch } from "../lib/patch";
import { languageOf, useColours } from "./Code";
import { Icon } from "./Icon";

const LINES_AT_ONCE = 500;
const FILES_AT_ONCE = 200;
/** Files start folded once this many lines stand above them. */
const UNFOLDED_MAX_LINES = 1500;

const SIGNS = { add: "+", remove: "−", same: "", hunk: "" };

export function Tally({ lines }: { lines: DiffLine[] }): VNode {
  const added = lines.filter((line) => line.kind === "add").length;
  const removed = lines.filter((line) => line.kind === "remove").length;
  return (
    <span class="tally">
      {added > 0 && <span class="good">+{added}</span>}
      {removed > 0 && <span class="bad">−{removed}</span>}
    </span>
  );
}

export function Lines({ lines, path }: { lines: DiffLine[]; path: string }): VNode {
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const colour = useColours(languageOf(path));
  const rows = useMemo(() => {
    const numbered = lines.some((line) => line.before || line.after);
    return lines.slice(0, shown).map(({ kind, text, before, after }) => (
      <div class={`line ${kind}`}>
        {numbered && <span class="number">{after ?? before}</span>}
        <span class="sign">{SIGNS[kind]}</span>
        <code>{kind === "hunk" ? revealed(text) : colour(revealed(text.replace(/\r$/, "")))}</code>
      </div>
    ));
  }, [lines, shown, colour]);
  return (
    <div class="lines">
      {rows}
      {shown < lines.length && (
        <button type="button" class="more" onClick={() => setShown(shown * 4)}>
          Show more of {plural(lines.length, "line")}
        </button>
      )}
    </div>
  );
}

function File({ file, unfolded }: { file: FileDiff; unfolded: boolean }): VNode {
  const [open, setOpen] = useState(unfolded);
  return (
    <section class="file">
      <button type="button" class="fold" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon of={ChevronRight} class="chevron" />
        <span class="path">{revealed(file.path)}</span>
        <span class="muted">{revealed(file.remarks.join(", "))}</span>
        <Tally lines={file.lines} />
      </button>
      {open && <Lines lines={file.lines} path={file.path} />}
    </section>
  );
}

export function usePatch(patch: string | undefined): FileDiff[] {
  return useMemo(() => parsePatch(patch ?? ""), [patch]);
}

export function Files({ files }: { files: FileDiff[] }): VNode {
  const [shown, setShown] = useState(FILES_AT_ONCE);
  let linesAbove = 0;
  return (
    <div class="files">
      {files.slice(0, shown).map((file) => {
        const unfolded = linesAbove < UNFOLDED_MAX_LINES;
        linesAbove += Math.min(file.lines.length, LINES_AT_ONCE);
        return <File key={`${file.path} ${file.remarks}`} file={file} unfolded={unfolded} />;
      })}
      {shown < files.length && (
        <button type="button" class="more" onClick={() => setShown(shown + FILES_AT_ONCE)}>
          Show more of {plural(files.length, "file")}
        </button>
      )}
    </div>
  );
}
