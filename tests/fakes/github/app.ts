// The GitHub App: its key, and the JWTs that prove a caller holds it.
import { generateKeyPairSync, verify } from "node:crypto";
import { type Fields, parseObject } from "../shared/json";
import { Refusal } from "../shared/server";

export const APP_ID = "4242";
export const CLIENT_ID = "Iv23-stand-in";
export const CLIENT_SECRET = "stand-in-client-secret";
export const INSTALLATION_ID = 77;
const JWT_LIFE_MAX_S = 600;

const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

export const APP_CREDENTIALS = {
  id: APP_ID,
  client_id: CLIENT_ID,
  client_secret: CLIENT_SECRET,
  pkcs1: privateKey.export({ type: "pkcs1", format: "pem" }),
  pkcs8: privateKey.export({ type: "pkcs8", format: "pem" }),
};

function insist(condition: unknown, complaint: string): asserts condition {
  if (!condition) {
    throw new Refusal(401, complaint);
  }
}

function decode(part: string): Fields {
  return parseObject(Buffer.from(part, "base64url"));
}

export function verifyJwt(authorization = ""): void {
  const parts = /^bearer ([\w-]+)\.([\w-]+)\.([\w-]+)$/i.exec(authorization) ?? [];
  const [, header = "", claims = "", signature = ""] = parts;
  const signed = Buffer.from(`${header}.${claims}`);
  insist(
    verify("sha256", signed, publicKey, Buffer.from(signature, "base64url")) &&
      decode(header).alg === "RS256",
    "A JSON web token could not be decoded",
  );
  const { iat, exp, iss } = decode(claims);
  const now = Date.now() / 1000;
  insist(Number.isInteger(iat) && Number(iat) <= now, "'iat' must be an integer in the past");
  insist(Number.isInteger(exp) && Number(exp) > now, "'exp' must be an integer in the future");
  insist(Number(exp) <= now + JWT_LIFE_MAX_S, "'exp' is too far in the future");
  insist(String(iss) === APP_ID, "'iss' is not the id of this App");
}
