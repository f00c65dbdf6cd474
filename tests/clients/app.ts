// A web application for previews to show. It runs in a sandbox: app.cjs PORT HOST
import { createReadStream } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { WebSocketServer } from "ws";

const block = Buffer.alloc(64 * 1024, "x");
const flood = { sent: 0, open: 0 };

function* endless(): Generator<Buffer> {
  for (;;) {
    flood.sent += block.length;
    yield block;
  }
}

const routes: Record<string, RequestListener> = {
  "/echo": (request, response) => request.pipe(response),
  "/flood": (_, response) => {
    flood.open++;
    response.on("close", () => flood.open--);
    Readable.from(endless()).pipe(response);
  },
  "/large": (_, response) => createReadStream("large").pipe(response),
  "/flooded": (_, response) => response.end(JSON.stringify(flood)),
  "/cookies": (_, response) => {
    response.setHeader("Set-Cookie", [
      "theme=dark; Domain=localhost; Path=/",
      "outboard_preview=x",
      "; outboard_preview=y",
    ]);
    response.end();
  },
  "/unchanged": (_, response) => response.writeHead(304).end(),
  "/until-closed": (request) => request.socket.end("HTTP/1.0 200 OK\r\n\r\nall of it"),
  "/cut-short": (request) => request.socket.end("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"),
  "/twice": (request) =>
    request.socket.end("HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n1".repeat(2)),
  "/nonsense": (request) => request.socket.end("SSH-2.0-OpenSSH\r\n"),
};

const server = createServer((request, response) => {
  const route = routes[request.url ?? ""];
  if (route) {
    route(request, response);
  } else {
    response.end(JSON.stringify({ url: request.url, headers: request.headers }));
  }
});
new WebSocketServer({ server }).on("connection", (socket) => {
  socket.on("message", (data, binary) => socket.send(data, { binary }));
});
server.listen(Number(process.argv[2]), process.argv[3], () => {
  console.log(String((server.address() as AddressInfo).port));
});
