// What a sandbox's "internet" holds, all on loopback: sites.cjs FOLDER TOKEN
// FOLDER has key.pem, cert.pem and the files to serve. The first line of output is the ports of
// the HTTPS server, the HTTP server, a server that speaks first, and a proxy. Each request is a line.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { type AddressInfo, connect, createServer as createRawServer, type Server } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import type { TLSSocket } from "node:tls";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { WebSocketServer } from "ws";

const [folder = "", token = ""] = process.argv.slice(2);
const BIG = Buffer.alloc(16 * 1024 * 1024, "0123456789abcde\n");
const PROXY_LOGIN = `Basic ${Buffer.from("operator:pass word").toString("base64")}`;

function knowsToken({ headers: { authorization = "" } }: IncomingMessage): boolean {
  const basic = Buffer.from(authorization.replace("Basic ", ""), "base64").toString();
  return authorization === `Bearer ${token}` || basic.endsWith(`:${token}`);
}

async function echo(asked: IncomingMessage, reply: ServerResponse, form: string): Promise<void> {
  const text = Buffer.from(`${asked.headers.authorization ?? ""}|${await buffer(asked)}`);
  reply.setHeader("x-echo", asked.headers.authorization ?? "");
  const encode = { gzip: gzipSync, br: brotliCompressSync }[form];
  if (encode) {
    reply.setHeader("content-encoding", form);
  }
  for (const byte of encode ? encode(text) : text) {
    reply.write(Buffer.of(byte));
    await setImmediate();
  }
  reply.end();
}

function serveFile(asked: IncomingMessage, reply: ServerResponse, path: string): void {
  if (path.startsWith("/private/") && !knowsToken(asked)) {
    reply.writeHead(401, { "www-authenticate": "Basic" }).end();
    return;
  }
  try {
    reply.end(readFileSync(join(folder, path)));
  } catch {
    reply.writeHead(404).end();
  }
}

/** /relay/PORT/PATH leads to another of the test's servers, which so gets a name and TLS. */
function relay(asked: IncomingMessage, reply: ServerResponse, port: string): void {
  const { method, url = "", headers } = asked;
  const path = url.slice(`/relay/${port}`.length) || "/";
  const onward = request({ host: "127.0.0.1", port, path, method, headers }, (answered) =>
    answered.pipe(reply.writeHead(answered.statusCode ?? 502, answered.headers)),
  );
  asked.pipe(onward.on("error", () => reply.destroy()));
}

const served = new WeakSet<TLSSocket>();

/** /connection/last then closes it, and /connection/leaving drops one that has served before. */
function describeConnection(asked: IncomingMessage, reply: ServerResponse, manner: string): void {
  const socket = asked.socket as TLSSocket;
  const handshake = socket.isSessionReused() ? "resumed" : "full";
  if (manner === "leaving" && served.has(socket)) {
    socket.destroy();
    return;
  }
  if (manner === "last") {
    reply.setHeader("connection", "close");
  }
  reply.end(served.has(socket) ? "reused " : `${handshake} `);
  served.add(socket);
}

async function answer(asked: IncomingMessage, reply: ServerResponse): Promise<void> {
  const { method, url = "", headers } = asked;
  const path = decodeURIComponent(new URL(url, "http://site").pathname);
  console.log(method, headers.host, url, headers.authorization ?? "-", headers.range ?? "-");
  const [, route, detail = ""] = path.split("/");
  if (route === "echo") {
    await echo(asked, reply, detail);
  } else if (route === "sum") {
    reply.end(
      createHash("sha256")
        .update(await buffer(asked))
        .digest("hex"),
    );
  } else if (route === "moved") {
    reply.writeHead(302, { location: `/${detail}`, "content-type": "text/plain" }).end("Moved");
  } else if (route === "relay") {
    relay(asked, reply, detail);
  } else if (route === "connection") {
    describeConnection(asked, reply, detail);
  } else if (route === "big") {
    reply.end(BIG);
  } else if (route === "events") {
    reply.writeHead(200, { "content-type": "text/event-stream" });
    reply.write(`data: ${headers.authorization ?? "first"}\n\n`);
  } else {
    serveFile(asked, reply, path);
  }
}

const portOf = (server: Server): number => (server.address() as AddressInfo).port;
const pem = (name: string): Buffer => readFileSync(join(folder, `${name}.pem`));
const secure = createSecureServer({ key: pem("key"), cert: pem("cert") }, answer);
const plain = createServer(answer);
const greeter = createRawServer((socket) => {
  socket.on("error", () => {}).write("hello\n");
  socket.pipe(socket);
});

new WebSocketServer({ server: secure, perMessageDeflate: { threshold: 0 } }).on(
  "connection",
  (socket, { headers: { authorization = "nobody" } }) => {
    socket.send(authorization.slice(0, 12), { fin: false });
    socket.send(authorization.slice(12));
    socket.on("error", () => {}).on("message", (data) => socket.send(data));
  },
);

// Whatever it is asked for, it leads to the servers above. Like most, it tunnels only to port 443.
const proxy = createServer((asked, reply) => {
  const { method, url = "", headers } = asked;
  console.log("proxied", method, url);
  if (headers["proxy-authorization"] !== PROXY_LOGIN || !url.startsWith("http://")) {
    reply.writeHead(407).end();
    return;
  }
  const target = { host: "127.0.0.1", port: portOf(plain), path: new URL(url).pathname };
  const onward = request({ ...target, method, headers }, (answered) =>
    answered.pipe(reply.writeHead(answered.statusCode ?? 502, answered.headers)),
  );
  asked.pipe(onward);
}).on("connect", ({ url = "", headers }, socket) => {
  console.log("proxied CONNECT", url);
  if (headers["proxy-authorization"] !== PROXY_LOGIN || !url.endsWith(":443")) {
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    return;
  }
  const onward = connect(portOf(secure), "127.0.0.1").on("error", () => {});
  socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
  socket.pipe(onward).pipe(socket);
});

const servers = [secure, plain, greeter, proxy];
Promise.all(servers.map((server) => once(server.listen(0, "127.0.0.1"), "listening"))).then(() =>
  console.log(servers.map(portOf).join(" ")),
);
