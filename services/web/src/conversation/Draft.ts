import type { EventData } from "../api/events";

const GAP = "… ";
const encoder = new TextEncoder();

/** A reply as far as it has come. Deltas may be missed, but each says where it belongs. */
export class Draft {
  text = "";
  reasoning = "";
  private readonly bytes = { text: 0, reasoning: 0 };

  constructor(
    readonly step: number,
    readonly attempt: number,
  ) {}

  add(delta: EventData["message.delta"]): void {
    const part = delta.part === "text" ? "text" : "reasoning";
    if (delta.offset >= this.bytes[part]) {
      this[part] += (delta.offset > this.bytes[part] ? GAP : "") + delta.text;
      this.bytes[part] = delta.offset + encoder.encode(delta.text).length;
    }
  }
}
