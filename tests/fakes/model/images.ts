// What every provider demands of an image.
import { asString, demand } from "../shared/json";
import type { Request } from "./dialect";

const MARKS: Record<string, string> = {
  "image/png": "89504e47",
  "image/jpeg": "ffd8ff",
  "image/gif": "47494638",
  "image/webp": "52494646",
};

export function checkImage(mediaType: unknown, data: unknown, path: string): void {
  const mark = MARKS[asString(mediaType, `${path}.media_type`)];
  const bytes = Buffer.from(asString(data, `${path}.data`), "base64");
  demand(bytes.toString("base64") === data, `${path}: invalid base64 data`);
  demand(mark && bytes.toString("hex", 0, 4).startsWith(mark), `${path}: not of its media type`);
}

export function checkImageUrl(url: unknown, path: string): void {
  const [, mediaType, data] = /^data:([^;]+);base64,(.*)$/s.exec(asString(url, path)) ?? [];
  checkImage(mediaType, data, path);
}

/** The longer side of a PNG, in pixels. Other formats are not measured. */
export function longerSide(data: string): number {
  const head = Buffer.from(data.slice(0, 32), "base64");
  const measurable = head.length === 24 && head.toString("hex", 0, 4) === MARKS["image/png"];
  return measurable ? Math.max(head.readUInt32BE(16), head.readUInt32BE(20)) : 0;
}

/** Whether the request has an image for a model that reads only text. */
export function hasUnreadableImage({ body, model }: Request): boolean {
  const imageBlock = /"type":"(image|image_url|input_image)"/;
  return model?.images === false && imageBlock.test(JSON.stringify(body.messages ?? body.input));
}
