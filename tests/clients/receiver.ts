// Takes callbacks: `node receiver.cjs SECRET_FILE`. It prints its port, and then a line for each:
// the path, the id, and the payload if its signature holds. /flaky refuses each id's first try,
// and answers the next at more length than Outboard keeps.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";

const seen = new Set<string>();

function verified(body: string, headers: Record<string, string>): unknown {
  try {
    return new Webhook(readFileSync(process.argv[2] ?? "", "utf8").trim()).verify(body, headers);
  } catch {
    return null;
  }
}

const server = createServer(async (request, response) => {
  const headers = request.headers as Record<string, string>;
  const id = headers["webhook-id"] ?? "";
  const payload = verified(await text(request), headers);
  const refused = request.url === "/flaky" && !seen.has(id);
  seen.add(id);
  console.log(JSON.stringify({ path: request.url, id, refused, payload }));
  if (request.url === "/flaky" && !refused) {
    response.end(Buffer.alloc(17 << 20));
  } else {
    response.writeHead(refused ? 503 : 204).end();
  }
});
server.listen(0, "127.0.0.1", () => console.log((server.address() as AddressInfo).port));
