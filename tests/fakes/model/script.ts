// The replies that a test has queued, and the playing of them.
import type { ServerResponse } from "node:http";
import { demand, type Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import type { Dialect, Reply, Request } from "./dialect";

export const EVENT_STREAM = { "content-type": "text/event-stream; charset=utf-8" };

/** What Outboard says when it only tries a model. Neither that nor a refresh of the cache takes a reply from the queue. */
const PROBE = "Reply with the word OK alone.";

export class Script {
  readonly queue: Reply[] = [];
  /** For requests without tools, such as for a commit message. */
  aside: Reply = { text: "Make the requested change" };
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

  async play(dialect: Dialect, request: Request, response: ServerResponse): Promise<void> {
    const { messages, input, max_tokens } = request.body;
    const probes = max_tokens === 1 || JSON.stringify(messages ?? input).includes(PROBE);
    const reply = request.body.tools && !probes ? this.next(request.body) : this.aside;
    demand(reply, "the stand-in's script has run out");
    if (reply.error) {
      const { status, message = "scripted failure", headers, body } = reply.error;
      throw new Refusal(status, message, { scripted: true, body }, headers);
    }
    const { framing } = dialect;
    const encode = (frame: string) => framing?.encode(frame) ?? frame;
    const frames = dialect.frames(reply, request);
    const closing = frames.pop() ?? "";
    response.writeHead(200, framing ? { "content-type": framing.type } : EVENT_STREAM);
    for (const frame of frames) {
      response.write(encode(frame));
    }
    if (reply.hold) {
      await new Promise<void>((resume) => this.held.push(resume));
    }
    if (reply.break === "drop") {
      response.write("data: {", () => response.destroy());
    } else if (reply.break) {
      response.end(reply.break === "error" ? encode(dialect.errorFrame) : "");
    } else if (reply.untidy === "drop") {
      response.write(encode(closing), () => response.destroy());
    } else if (reply.untidy === "trailing") {
      response.write(encode(closing));
      response.write(encode(closing));
      response.end("data: {");
    } else {
      response.end(encode(reply.untidy === "unterminated" ? closing.trimEnd() : closing));
    }
  }
}
