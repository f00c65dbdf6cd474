// What every provider demands of an image.
import { asString, demand } from "../shared/json";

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
