// The replies that a test has queued, and the playing of them.
import type { ServerResponse } from "node:http";
import { demand, type Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import type { Dialect, Reply } from "./dialect";

export class Script {
  readonly queue: Reply[] = [];
  /** For requests without tools, such as for a commit message. */
  aside: Reply = { text: "Make the requested change" };
  /** Requests of more tokens, at four bytes each, are refused. */
  window = Number.POSITIVE_INFINITY;
  private held: (() => void)[] = [];

  /** Lets the replies that are being held now go on. Returns how many they are. */
  release(): number {
    const held = this.held.splice(0);
    for (const resume of held) {
      resume();
    }
    return held.length;
  }

  private next(request: Fields): Reply | undefined {
    const said = JSON.stringify(request.messages ?? request.input);
    const index = this.queue.findIndex((reply) => !reply.when || said.includes(reply.when));
    return index < 0 ? undefined : this.queue.splice(index, 1)[0];
  }

  async play(dialect: Dialect, request: Fields, response: ServerResponse): Promise<void> {
    const tokens = Math.ceil(JSON.stringify(request).length / 4);
    if (tokens > this.window) {
      const message = `prompt is too long: ${tokens} tokens > ${this.window} maximum`;
      throw new Refusal(400, message, { scripted: true });
    }
    const reply = request.tools ? this.next(request) : this.aside;
    demand(reply, "the stand-in's script has run out");
    if (reply.error) {
      const { status, message = "scripted failure", headers } = reply.error;
      throw new Refusal(status, message, { scripted: true }, headers);
    }
    const frames = dialect.frames(reply, request);
    const closing = frames.pop();
    response.writeHead(200, { "content-type": "text/event-stream; charset=utf-8" });
    for (const frame of frames) {
      response.write(frame);
    }
    if (reply.hold) {
      await new Promise<void>((resume) => this.held.push(resume));
    }
    if (reply.break === "drop") {
      response.write("data: {", () => response.destroy());
    } else if (reply.break) {
      response.end(reply.break === "error" ? dialect.errorFrame : "");
    } else {
      response.end(closing);
    }
  }
}
