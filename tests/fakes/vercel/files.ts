// Files, read and written inside the machine as its user.
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { allowOnly, asString, demand, type Fields } from "../shared/json";
import type { Call } from "../shared/server";
import { CWD, type Launch } from "./machine";
import { refuse, type Session } from "./state";

async function run(session: Session, launch: Launch, input?: Buffer) {
  const child = session.machine.launch(launch);
  child.stdin.end(input);
  const [out, complaint, [code]] = await Promise.all([
    buffer(child.stdout),
    buffer(child.stderr),
    once(child, "close"),
  ]);
  return { out, failure: code === 0 ? undefined : complaint.toString() || "failed" };
}

function onPath(body: Fields, ...argv: string[]): Launch {
  allowOnly(body, ["path", "cwd"], "body");
  const cwd = asString(body.cwd ?? CWD, "cwd");
  return { argv: [...argv, "--", asString(body.path, "path")], cwd };
}

export async function writeFiles(session: Session, call: Call): Promise<void> {
  demand(call.headers["content-type"] === "application/gzip", "the body must be application/gzip");
  const cwd = asString(call.headers["x-cwd"], "x-cwd");
  const { failure } = await run(session, { argv: ["tar", "-xzpf", "-"], cwd }, call.body);
  demand(!failure, `cannot extract: ${failure}`);
}

export async function readFile(session: Session, body: Fields): Promise<Buffer> {
  const { out, failure } = await run(session, onPath(body, "cat"));
  return failure ? refuse(404, "not_found", "File not found") : out;
}

/** Without its parents, which the real API is not known to make. */
export async function makeFolder(session: Session, body: Fields): Promise<void> {
  const { failure } = await run(session, onPath(body, "mkdir"));
  demand(!failure, `cannot make the directory: ${failure}`);
}
