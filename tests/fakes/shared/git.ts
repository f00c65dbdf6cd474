// Real git over HTTP, through `git http-backend`.
import { spawn } from "node:child_process";
import type { ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import type { Call } from "./server";

export interface GitService {
  /** The bare repositories are below this folder. */
  root: string;
  /** The request's path below that. */
  path: string;
  hooks: string;
  /** The hooks get these variables. */
  env: Record<string, string>;
}

/** Returns the size of its answer. */
export async function serveGit(
  { root, path, hooks, env }: GitService,
  call: Call,
  response: ServerResponse,
): Promise<number> {
  const config = ["-c", `core.hooksPath=${hooks}`, "-c", "receive.fsckObjects=true"];
  const backend = spawn("git", [...config, "http-backend"], {
    stdio: ["pipe", "pipe", "inherit"],
    env: {
      PATH: process.env.PATH,
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: String(call.headers["git-protocol"] ?? ""),
      REMOTE_USER: "x-access-token",
      REQUEST_METHOD: call.method,
      PATH_INFO: path,
      QUERY_STRING: call.url.search.slice(1),
      CONTENT_TYPE: call.headers["content-type"],
      HTTP_CONTENT_ENCODING: call.headers["content-encoding"],
      ...env,
    },
  });
  // Git may answer without reading all of it.
  backend.stdin.on("error", () => {}).end(call.body);
  const output = await buffer(backend.stdout);
  const end = output.indexOf("\r\n\r\n");
  const lines = output.subarray(0, end).toString().split("\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
  response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4));
  return output.length;
}
