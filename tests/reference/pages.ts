// pages PROGRAMS_FOLDER [--write], at the top of the repository.
// Fills the generated parts of docs/reference from the tables in the code, or fails if one is stale.
// A part lies between `<!-- generated: NAME -->` and `<!-- end -->`. The chart's list of variables
// is made in the same way.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

type Parts = Map<string, string>;

interface Setting {
  name: string;
  help: string;
  section?: string;
  fallback?: string;
  choices?: string;
  secret: boolean;
  readers: number;
  range?: [number, number];
}

// These are in the order of the bits of Program, in settings.h.
const READERS = ["gateway", "scheduler", "driver", "github", "command line"];
const INT32_MAX = 2 ** 31 - 1;

const [programs, mode] = process.argv.slice(2);

function output(program: string, ...args: string[]): string {
  return execFileSync(program, args, { encoding: "utf8" });
}

function code(text: string): string {
  return `\`${text}\``;
}

function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]) =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n");
}

function describeValues({ choices, range }: Setting): string {
  if (choices) {
    return ` The choices are ${choices.split(" ").map(code).join(", ")}.`;
  }
  if (range && range[1] < INT32_MAX) {
    return ` The range is ${range[0]} to ${range[1]}.`;
  }
  return range && range[0] > 1 ? ` The least is ${range[0]}.` : "";
}

function readersOf({ readers }: Setting): string[] {
  return READERS.filter((_, bit) => readers & (1 << bit));
}

function chartVariables(all: Setting[]): string {
  const lines = all.map((setting) => {
    const secret = setting.secret ? ", secret: true" : "";
    const toggle = setting.choices?.split(" ").includes("off") ? ", toggle: true" : "";
    return `${setting.name}: {readers: [${readersOf(setting).join(", ")}]${secret}${toggle}}\n`;
  });
  return `# \`tests/run reference --write\` makes this from services/shared/settings.c.\n${lines.join("")}`;
}

function settings(all: Setting[]): Parts {
  const sections = new Map<string, string[][]>();
  let rows: string[][] = [];
  for (const setting of all) {
    if (setting.section) {
      rows = [];
      sections.set(setting.section, rows);
    }
    rows.push([
      code(setting.name) + (setting.secret ? " †" : ""),
      setting.fallback ? code(setting.fallback) : "",
      readersOf(setting).join(", "),
      setting.help + describeValues(setting),
    ]);
  }
  const head = ["variable", "default", "read by", "meaning"];
  return new Map([...sections].map(([name, found]) => [name, table(head, found)]));
}

function commands(): Parts {
  const outboard = `${programs}/outboard`;
  const list = output(outboard, "--help").split("\n\n")[2] ?? "";
  const rows = [...list.matchAll(/^ {2}(\S+) +(.*)$/gm)].map(([, name = "", summary]) => ({
    name,
    summary,
    help: output(outboard, name, "--help").replace(/^.*\n\n/, ""),
  }));
  const index = table(
    ["command", "what it does"],
    rows.map(({ name, summary }) => [`[${code(name)}](#${name})`, `${summary}.`]),
  );
  const sections = rows.map(
    ({ name, summary, help }) => `## ${name}\n\n${summary}.\n\n\`\`\`\n${help.trim()}\n\`\`\``,
  );
  return new Map([["commands", [index, ...sections].join("\n\n")]]);
}

function exporterOf(path: string): string {
  const service = /^services\/(gateway|scheduler|driver|github)\//.exec(path)?.[1];
  return service ?? (path.startsWith("common/queue/") ? "workers" : "all");
}

// A metric is a static variable beside the code that it measures, so it is read from the source.
function metricsIn(path: string): string[][] {
  const definitions = readFileSync(path, "utf8").matchAll(/static Metric \w+ = \{(.*?)\};\n/gs);
  return [...definitions].map(([, definition = ""]) => {
    const joined = definition.replaceAll(/"\s+"/g, "");
    const type = /METRIC_(\w+)/.exec(joined)?.[1];
    const [name, help, ...labels] = [...joined.matchAll(/"(.*?)"/g)].map(([, text = ""]) => text);
    if (!type || !name || !help) {
      throw new Error(`${path} has a metric without a type, a name or help`);
    }
    return [code(name), type.toLowerCase(), exporterOf(path), labels.map(code).join(", "), help];
  });
}

function metrics(): Parts {
  const paths = output("git", "grep", "--untracked", "-l", "static Metric ", "common", "services");
  const rows = paths.trim().split("\n").flatMap(metricsIn).sort();
  return new Map([["metrics", table(["series", "type", "from", "labels", "meaning"], rows)]]);
}

function keep(path: string, text: string): void {
  if (mode === "--write") {
    writeFileSync(path, text);
  } else if (text !== readFileSync(path, "utf8")) {
    console.error(`${path} is stale. To rewrite it: tests/run reference --write`);
    process.exitCode = 1;
  }
}

function fill(path: string, parts: Parts): void {
  const old = readFileSync(path, "utf8");
  const marked = /(<!-- generated: (.+?) -->\n).*?(<!-- end -->)/gs;
  const page = old.replaceAll(marked, (_, start: string, name: string, end: string) => {
    const part = parts.get(name);
    if (!parts.delete(name)) {
      throw new Error(`${path} asks for "${name}", which the code does not have`);
    }
    return `${start}\n${part}\n\n${end}`;
  });
  if (parts.size) {
    throw new Error(`${path} has no place for: ${[...parts.keys()].join(", ")}`);
  }
  keep(path, page);
}

const variables = JSON.parse(output(`${programs}/list-settings`)) as Setting[];
keep("deploy/helm/outboard/variables.yaml", chartVariables(variables));
fill("docs/reference/configuration.md", settings(variables));
fill("docs/reference/commands.md", commands());
fill("docs/reference/metrics.md", metrics());
