// Markdown as elements. Only marked's lexer is used: HTML in the text is shown as it was written,
// and an image becomes a link, since fetching one would tell its host what its URL holds.
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Code } from "./Code";
import { Outside } from "./parts";

/** The lexer takes quadratic time over some input, so longer or denser text stays plain. */
const TEXT_MAX_CHARACTERS = 100_000;
const MARKS_MAX_IN_PARAGRAPH = 1500;
const DEPTH_MAX = 32;

const ENTITIES: Record<string, string> = {
  amp: "&",
  lt: "<",
  gt: ">",
  quot: '"',
  apos: "'",
  nbsp: "\u00a0",
};

function decode(text: string): string {
  return text.replace(/&(?:#(\d{1,5})|#x([\da-f]{1,5})|(\w+));/gi, (whole, decimal, hex, name) => {
    if (name) {
      return Object.hasOwn(ENTITIES, name) ? (ENTITIES[name] ?? whole) : whole;
    }
    return String.fromCodePoint(hex ? Number.parseInt(hex, 16) : Number(decimal));
  });
}

function showTable(table: Tokens.Table, depth: number): VNode {
  const cell = ({ header, align, tokens }: Tokens.TableCell) => {
    const Tag = header ? "th" : "td";
    return <Tag class={align ?? undefined}>{showAll(tokens, depth)}</Tag>;
  };
  return (
    <div class="wide">
      <table>
        <thead>
          <tr>{table.header.map(cell)}</tr>
        </thead>
        <tbody>
          {table.rows.map((row) => (
            <tr>{row.map(cell)}</tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function show(token: MarkedToken, depth: number): ComponentChildren {
  const inner = "tokens" in token && token.tokens ? showAll(token.tokens, depth) : undefined;
  switch (token.type) {
    case "paragraph":
      return <p>{inner}</p>;
    case "heading":
      return <h2 class={token.depth > 2 ? "minor" : undefined}>{inner}</h2>;
    case "blockquote":
      return <blockquote>{inner}</blockquote>;
    case "list": {
      const items = token.items.map((item) => <li>{showAll(item.tokens, depth)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return showTable(token, depth);
    case "code":
      return <Code text={token.text} language={token.lang?.split(" ")[0]} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "strong":
      return <strong>{inner}</strong>;
    case "em":
      return <em>{inner}</em>;
    case "del":
      return <del>{inner}</del>;
    case "link":
      return <Outside href={decode(token.href)}>{inner}</Outside>;
    case "image":
      return <Outside href={decode(token.href)}>{token.text || token.href}</Outside>;
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "text":
      return inner ?? decode(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="verbatim">{token.raw.trim()}</p> : token.raw;
    case "space":
    case "def":
      return null;
    default:
      return token.raw;
  }
}

function showAll(tokens: Token[], depth: number): ComponentChildren {
  return tokens.map((token) =>
    depth < DEPTH_MAX ? show(token as MarkedToken, depth + 1) : token.raw,
  );
}

function isTame(text: string): boolean {
  const prose = text.split(/^```.*$/m).filter((_, index) => index % 2 === 0);
  const marks = (part: string) => part.match(/[*_[\]<>`~(]/g)?.length ?? 0;
  return (
    text.length <= TEXT_MAX_CHARACTERS &&
    prose.flatMap((part) => part.split("\n\n")).every((p) => marks(p) <= MARKS_MAX_IN_PARAGRAPH)
  );
}

function parse(text: string): ComponentChildren {
  try {
    if (isTame(text)) {
      return showAll(Lexer.lex(text, { gfm: true }), 0);
    }
  } catch {} // nested too deep for the stack
  return <p class="verbatim">{text}</p>;
}

export function Markdown({ text }: { text: string }): VNode {
  return <div class="prose">{useMemo(() => parse(text), [text])}</div>;
}
