// Commands, and their output as NDJSON. As in the real API, bytes that are not UTF-8 are lost.
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { constants } from "node:os";
import { allowOnly, asString, demand, type Fields } from "../shared/json";
import { CWD } from "./machine";
import { asStrings } from "./network";
import { asTexts } from "./sandboxes";
import { newId, refuse, type Session } from "./state";

const LOG_MAX_CHARACTERS = 32 * 1024 * 1024;
const SIGNAL_CODE_BASE = 128;
const FIELDS = ["command", "args", "cwd", "env", "sudo", "wait", "logs", "timeout", "attachStdin"];

const commands = new Map<string, Command>();

export class Command {
  private readonly shown: Fields;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly log: Fields[] = [];
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private logged = 0;
  private bytesWritten = 0;
  private exitCode: number | null = null;

  constructor(
    private readonly session: Session,
    body: Fields,
  ) {
    allowOnly(body, FIELDS, "body");
    const name = asString(body.command, "command");
    const args = asStrings(body.args ?? [], "args");
    const cwd = asString(body.cwd ?? CWD, "cwd");
    const env = { ...session.config.env, ...asTexts(body.env ?? {}, "env") };
    demand(!args.some((arg) => arg.includes("\0")), "args: must not hold NUL");
    const id = newId("cmd");
    this.shown = { id, name, args, cwd, sessionId: session.id, startedAt: Date.now() };
    this.child = session.machine.launch({ argv: [name, ...args], cwd, env, sudo: !!body.sudo });
    if (!body.attachStdin) {
      this.child.stdin.end();
    }
    for (const stream of ["stdout", "stderr"] as const) {
      this.child[stream].setEncoding("utf8").on("data", (data: string) => this.add(stream, data));
    }
    const timer = body.timeout ? setTimeout(() => this.kill(9), Number(body.timeout)) : undefined;
    // The worse of the two possibilities: a background job that holds the output holds the command.
    this.child.on("close", (code, signal) => {
      clearTimeout(timer);
      this.exitCode = code ?? SIGNAL_CODE_BASE + constants.signals[signal ?? "SIGKILL"];
      this.changes.emit("change");
    });
    commands.set(`${session.id}/${id}`, this);
  }

  static find(session: Session, id: string): Command {
    return commands.get(`${session.id}/${id}`) ?? refuse(404, "not_found", "Command not found");
  }

  private add(stream: string, data: string): void {
    this.logged += data.length;
    if (this.logged <= LOG_MAX_CHARACTERS) {
      this.log.push({ stream, data });
      this.changes.emit("change");
    }
  }

  show(): Fields {
    return { command: { ...this.shown, exitCode: this.exitCode } };
  }

  kill(signal: unknown): void {
    demand(typeof signal === "number", "signal: must be a number");
    try {
      process.kill(-Number(this.child.pid), this.exitCode === null ? signal : 0);
    } catch {
      // It has just ended.
    }
  }

  /** Bytes before `offset` that have been written already are skipped. */
  write(body: Fields): Fields {
    allowOnly(body, ["data", "offset", "close"], "body");
    const skip = this.bytesWritten - Number(body.offset ?? this.bytesWritten);
    demand(skip >= 0, "offset: past what has been written");
    const bytes = Buffer.from(asString(body.data ?? "", "data"), "base64").subarray(skip);
    if (this.exitCode !== null || (bytes.length && this.child.stdin.writableEnded)) {
      refuse(404, "not_found", "The command's input is closed");
    }
    this.child.stdin.write(bytes);
    this.bytesWritten += bytes.length;
    if (body.close) {
      this.child.stdin.end();
    }
    return { ...this.show(), bytesWritten: this.bytesWritten };
  }

  async finished(): Promise<void> {
    while (this.exitCode === null) {
      await once(this.changes, "change");
    }
  }

  /** From the start, until it ends. */
  async *logs(): AsyncGenerator<Fields> {
    for (let next = 0; next < this.log.length || this.exitCode === null; ) {
      const line = this.log[next];
      if (line) {
        next++;
        yield line;
      } else {
        await once(this.changes, "change");
      }
    }
    if (this.session.status !== "running") {
      yield { stream: "error", data: { code: "sandbox_stream_closed", message: "Stream closed" } };
    }
  }

  async *follow(withLogs: boolean): AsyncGenerator<Fields> {
    yield this.show();
    for await (const line of this.logs()) {
      if (line.stream === "error") {
        return yield line;
      }
      if (withLogs) {
        yield line;
      }
    }
    yield this.show();
  }
}
