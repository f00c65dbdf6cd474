// Times another coding agent against a model that takes no time. Arguments: AGENT REPOSITORY CALLS.
// The repository has the files notes/0 and up, each with the line `count = 0;`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { type Call, chat, type Dialect, messages, responses } from "./dialects.ts";

const [name = "", repo = "", callsOfEach] = process.argv.slice(2);
const [OLD, NEW] = ["count = 0;", "count = 1;"];

interface Agent {
  dialect: Dialect;
  argv(url: string): string[];
  env(url: string): Record<string, string>;
  calls: Record<"true" | "read" | "edit", (path: string) => Call>;
}

const AGENTS: Record<string, Agent> = {
  claude: {
    dialect: messages,
    argv: () => ["-p", "Go", "--allowedTools", "Bash", "Read", "Edit"],
    env: (url) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "none",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    }),
    calls: {
      true: () => ["Bash", { command: "true" }],
      read: (file_path) => ["Read", { file_path }],
      edit: (file_path) => ["Edit", { file_path, old_string: OLD, new_string: NEW }],
    },
  },
  codex: {
    dialect: responses,
    argv: (url) => [
      ...["exec", "--sandbox", "danger-full-access", "--model", "gpt-5.5"],
      ...["-c", "model_provider=instant", "-c", "model_providers.instant.name=instant"],
      ...["-c", `model_providers.instant.base_url=${url}/v1`, "Go"],
    ],
    env: () => ({}),
    calls: {
      true: () => ["exec_command", { cmd: "true", login: false }],
      // It has no tool for reading.
      read: (path) => ["exec_command", { cmd: `cat ${path}`, login: false }],
      edit: (path) => [
        "apply_patch",
        `*** Begin Patch\n*** Update File: ${path}\n@@\n-${OLD}\n+${NEW}\n*** End Patch\n`,
      ],
    },
  },
  opencode: {
    dialect: chat,
    argv: () => ["run", "--model", "instant/instant", "Go"],
    env: (url) => ({
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        provider: {
          instant: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${url}/v1` },
            models: { instant: {} },
          },
        },
      }),
    }),
    calls: {
      true: () => ["bash", { command: "true", description: "Does nothing" }],
      read: (filePath) => ["read", { filePath }],
      edit: (filePath) => ["edit", { filePath, oldString: OLD, newString: NEW }],
    },
  },
};

const agent = AGENTS[name] as Agent;
const paths = Array.from({ length: Number(callsOfEach) }, (_, n) => `${repo}/notes/${n}`);
// The tools alternate, since some agents stop a model that repeats itself.
const script = paths.flatMap((path) =>
  Object.entries(agent.calls).map(([kind, call]) => ({ kind, call: call(path) })),
);
const gaps: Record<string, number[]> = {};
let waiting = { kind: "first", since: 0 };

function answer(response: ServerResponse, body: Buffer, arrived: number): void {
  const isAgents = body.includes('"tools":[{');
  const next = isAgents ? script.shift() : undefined;
  const events = agent.dialect(`call_${script.length}`, next?.call);
  if (isAgents) {
    gaps[waiting.kind] = [...(gaps[waiting.kind] ?? []), arrived - waiting.since];
    waiting = { kind: next?.kind ?? "last", since: performance.now() };
  }
  response.writeHead(200, { "Content-Type": "text/event-stream" }).end(events);
}

const server = createServer(async (request, response) => {
  const body = await buffer(request);
  if (request.method === "POST") {
    answer(response, body, performance.now());
  } else {
    response.writeHead(404).end();
  }
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

const HOME = `${repo}-${name}`;
mkdirSync(HOME, { recursive: true });
waiting.since = performance.now();
const child = spawn(`${import.meta.dirname}/node_modules/.bin/${name}`, agent.argv(url), {
  cwd: repo,
  env: { PATH: process.env.PATH, HOME, PWD: repo, ...agent.env(url) },
  stdio: ["ignore", "inherit", "inherit"],
});
await once(child, "exit");
if (script.length || !paths.every((path) => readFileSync(path, "utf8").includes(NEW))) {
  throw new Error(`${name} did not make every call`);
}
const median = (times: number[]) => times.sort((a, b) => a - b)[times.length >> 1];
const medians = Object.entries(gaps).map(([kind, times]) => [kind, median(times)]);
console.log(`\n${JSON.stringify(Object.fromEntries(medians))}`);
process.exit(0);
