// Changes as lines to show: from a patch of git's, or from a text before and after.
import { diffLines } from "diff";

const COMPARE_MAX_MS = 50;

export interface DiffLine {
  kind: "add" | "remove" | "same" | "hunk";
  text: string;
  before?: number;
  after?: number;
}

export interface FileDiff {
  path: string;
  /** Such as "new", "binary" or "renamed from …". */
  remarks: string[];
  lines: DiffLine[];
}

const ESCAPED: Record<string, string> = { t: "\t", n: "\n", r: "\r" };

/** git quotes an unusual name as C would, with each byte past ASCII in octal. */
function unquote(name: string): string {
  if (!name.startsWith('"')) {
    return name;
  }
  return name.slice(1, -1).replace(/(?:\\[0-7]{3})+|\\(.)/g, (octals, letter?: string) => {
    const codes = octals.split("\\").slice(1);
    return letter
      ? (ESCAPED[letter] ?? letter)
      : new TextDecoder().decode(Uint8Array.from(codes, (code) => Number.parseInt(code, 8)));
  });
}

/** The two names may hold spaces, but unless the file was renamed they are equally long. */
function pathOf(names: string): string {
  return unquote(names.slice(Math.ceil(names.length / 2))).slice("b/".length);
}

function readHeader(file: FileDiff, line: string): void {
  const [, what, value = ""] =
    /^(new file|deleted|rename from|rename to|new mode|GIT binary|Binary) ?(.*)/.exec(line) ?? [];
  if (what === "rename to") {
    file.path = unquote(value);
  } else if (what === "rename from") {
    file.remarks.push(`renamed from ${unquote(value)}`);
  } else if (what === "new mode") {
    file.remarks.push(`mode ${value.slice(-3)}`);
  } else if (what) {
    file.remarks.push(/binary/i.test(what) ? "binary" : what.replace(" file", ""));
  }
}

export function parsePatch(patch: string): FileDiff[] {
  const files: FileDiff[] = [];
  let before = 0;
  let after = 0;
  for (const line of patch.split("\n")) {
    const file = files.at(-1);
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (line.startsWith("diff --git ")) {
      files.push({ path: pathOf(line.slice("diff --git ".length)), remarks: [], lines: [] });
    } else if (file && hunk) {
      before = Number(hunk[1]);
      after = Number(hunk[2]);
      file.lines.push({ kind: "hunk", text: line });
    } else if (file?.lines.length === 0) {
      readHeader(file, line);
    } else if (line.startsWith("+")) {
      file?.lines.push({ kind: "add", text, after: after++ });
    } else if (line.startsWith("-")) {
      file?.lines.push({ kind: "remove", text, before: before++ });
    } else if (line.startsWith(" ")) {
      file?.lines.push({ kind: "same", text, before: before++, after: after++ });
    }
  }
  return files;
}

export function compare(before: string, after: string): DiffLine[] {
  const options = { timeout: COMPARE_MAX_MS, ignoreNewlineAtEof: true };
  const parts = diffLines(before, after, options) ?? [
    { value: before, added: false, removed: true },
    { value: after, added: true, removed: false },
  ];
  return parts.flatMap(({ value, added, removed }) => {
    const kind = added ? "add" : removed ? "remove" : "same";
    const lines = value ? value.replace(/\n$/, "").split("\n") : [];
    return lines.map((text): DiffLine => ({ kind, text }));
  });
}

const KINDS: Record<string, DiffLine["kind"]> = { "+": "add", "-": "remove", " ": "same" };

/** The input of the tool apply_patch. Every line but its first and its last is shown. */
export function toolPatchLines(patch: string): DiffLine[] {
  return patch
    .trim()
    .split("\n")
    .filter((line) => !/^\*\*\* (Begin|End) Patch\s*$/.test(line))
    .map((line): DiffLine => {
      const kind = KINDS[line[0] ?? " "];
      return kind ? { kind, text: line.slice(1) } : { kind: "hunk", text: line };
    });
}

export function toolPatchPaths(patch: string): string[] {
  return Array.from(patch.matchAll(/^\*\*\* \w+ File: (.+)/gm), ([, path = ""]) => path.trim());
}
