// Git LFS, by docs/api/batch.md and basic-transfers.md of git-lfs/git-lfs. The objects lie where a
// bare repository keeps them, and their links lead to another path, as they would to another host.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { dirname, join } from "node:path";
import { demand } from "../shared/json";
import { type Call, Refusal, sendJson } from "../shared/server";
import type { State } from "./state";
import { authenticate, authorize, password } from "./tokens";

const MEDIA_TYPE = "application/vnd.git-lfs+json";
const BATCH_ROUTE = /^POST \/([\w-]+\/[\w.-]+)\.git\/info\/lfs\/objects\/batch$/;
const OBJECT_ROUTE = /^(GET|PUT) \/media\/([\w-]+\/[\w.-]+)\/([0-9a-f]{64})$/;

interface Batch {
  operation: "download" | "upload";
  objects: { oid: string; size: number }[];
}

function fileOf(state: State, repo: string, oid: string): string {
  return join(state.folderOf(repo), "lfs/objects", oid.slice(0, 2), oid.slice(2, 4), oid);
}

function answerBatch(state: State, call: Call, repo: string): object {
  demand(Boolean(call.headers.accept?.includes(MEDIA_TYPE)), "a batch needs its Accept header");
  const { operation, objects }: Batch = JSON.parse(call.body.toString());
  const level = operation === "upload" ? "write" : "read";
  authorize(authenticate(state, password(call)), repo, "contents", level);
  return {
    objects: objects.map(({ oid, size }) => {
      const isStored = existsSync(fileOf(state, repo, oid));
      if (isStored !== (operation === "upload")) {
        const href = `${call.url.origin}/media/${repo}/${oid}`;
        return { oid, size, authenticated: true, actions: { [operation]: { href } } };
      }
      const error = { code: 404, message: "Object does not exist" };
      return isStored ? { oid, size } : { oid, size, error };
    }),
  };
}

/** Returns false if the call is not one of Git LFS. */
export function answerLfs(state: State, call: Call, response: ServerResponse): boolean {
  const batchRepo = BATCH_ROUTE.exec(call.route)?.[1];
  if (batchRepo) {
    sendJson(response, 200, answerBatch(state, call, batchRepo), { "content-type": MEDIA_TYPE });
    return true;
  }
  const [, method, repo, oid] = OBJECT_ROUTE.exec(call.route) ?? [];
  if (!repo || !oid) {
    return false;
  }
  demand(!call.headers.authorization, "the host that keeps objects must get no token");
  const file = fileOf(state, repo, oid);
  if (method === "GET") {
    response.end(readFileSync(file));
  } else if (createHash("sha256").update(call.body).digest("hex") === oid) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, call.body);
    response.end();
  } else {
    throw new Refusal(422, "The content does not have that hash");
  }
  return true;
}
