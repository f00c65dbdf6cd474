// Coloured code. The grammars yield a tree of spans, so the text never passes through markup.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { plainOutput } from "../lib/format";
import type { grammars } from "./grammars";
import { CopyButton } from "./parts";

const COLOURED_MAX_CHARACTERS = 50_000;
/** Some grammars take quadratic time over one long line. */
const LINE_MAX_CHARACTERS = 1000;

type Grammars = typeof grammars;
type Token = ReturnType<Grammars["highlight"]>["children"][number];

let loaded: Grammars | undefined;

function show(token: Token): ComponentChildren {
  if (token.type !== "element") {
    return token.type === "text" ? token.value : null;
  }
  const classes = token.properties.className;
  return (
    <span class={Array.isArray(classes) ? classes.join(" ") : ""}>{token.children.map(show)}</span>
  );
}

/** `language` is a name, or a file's ending. */
export function useColours(language: string): (code: string) => ComponentChildren {
  const [known, setKnown] = useState(loaded);
  useEffect(() => {
    if (language && !known) {
      import("./grammars").then(
        (module) => {
          loaded = module.grammars;
          setKnown(loaded);
        },
        () => {},
      );
    }
  }, [language, known]);
  return useMemo(
    () => (code) =>
      known?.registered(language) &&
      code.length <= COLOURED_MAX_CHARACTERS &&
      code.split("\n").every((line) => line.length <= LINE_MAX_CHARACTERS)
        ? known.highlight(language, code).children.map(show)
        : code,
    [language, known],
  );
}

export function languageOf(path: string): string {
  return /\.(\w+)$/.exec(path)?.[1] ?? "";
}

export function Code({ text, language = "" }: { text: string; language?: string }): VNode {
  const colour = useColours(language);
  return (
    <div class="code">
      <pre>{useMemo(() => colour(text), [colour, text])}</pre>
      <CopyButton text={text} />
    </div>
  );
}

/** What a command wrote. */
export function Output({ text }: { text: string }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and so must take the keyboard
    <pre class="output" tabIndex={0}>
      {plainOutput(text) || "No output"}
    </pre>
  );
}
