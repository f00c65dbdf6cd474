// Carries TCP to a port on loopback, and loses a reply on demand: `node proxy.js --port PORT`.
//
//   GET  /control/state   the port that it listens on, and how many connections it has cut
//   POST /control/cut     the next request that contains the body is delivered, and when the
//                         server answers it, the connection is cut instead
import { type AddressInfo, connect, createServer } from "node:net";
import { parseArgs } from "node:util";
import { sendJson, serve } from "../shared/server";

const { port } = parseArgs({ options: { port: { type: "string" } } }).values;
let sign: Buffer | undefined;
let cuts = 0;

const proxy = createServer({ noDelay: true }, (client) => {
  const server = connect({ port: Number(port), host: "127.0.0.1", noDelay: true });
  let doomed = false;
  client.on("data", (bytes: Buffer) => {
    if (sign && bytes.includes(sign)) {
      sign = undefined;
      doomed = true;
    }
    server.write(bytes);
  });
  server.on("data", (bytes: Buffer) => {
    if (doomed) {
      cuts += 1;
      server.destroy();
    } else {
      client.write(bytes);
    }
  });
  client.on("error", () => {}).on("close", () => server.destroy());
  server.on("error", () => {}).on("close", () => client.destroy());
});

proxy.listen(0, "127.0.0.1", () =>
  serve(async (call, response) => {
    if (call.route === "POST /control/cut") {
      sign = call.body;
    }
    sendJson(response, 200, { port: (proxy.address() as AddressInfo).port, cuts });
  }),
);
