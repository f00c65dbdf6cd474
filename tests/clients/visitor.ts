// What a browser would do over WebSockets: visitor.cjs SCENE URL "Name: value"...
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { WebSocket } from "ws";

const [scene = "", url = "", ...lines] = process.argv.slice(2);
const headers = Object.fromEntries(lines.map((line) => line.split(": ")));

// Gathers messages from the start, so that none is missed between two waits.
class Peer {
  readonly socket: WebSocket;
  heard = "";

  constructor(address: string, protocols: string[] = []) {
    this.socket = new WebSocket(address, protocols, { headers });
    this.socket.on("message", (data) => {
      this.heard += data.toString();
    });
  }

  async until(wanted: string): Promise<void> {
    while (!this.heard.includes(wanted)) {
      await once(this.socket, "message");
    }
  }

  type(keys: string): void {
    this.socket.send(Buffer.from(keys));
  }
}

async function get(path: string): Promise<string> {
  const [response] = await once(request(url + path, { headers }).end(), "response");
  assert.equal(response.statusCode, 200);
  return text(response);
}

const scenes: Record<string, () => Promise<void>> = {
  async echo() {
    const socket = new WebSocket(url, { headers });
    await once(socket, "open");
    for (const size of [1, 70_000, 5_000_000]) {
      const sent = randomBytes(size);
      socket.send(sent);
      assert.ok(sent.equals((await once(socket, "message"))[0]));
    }
    socket.close(4001);
    assert.equal((await once(socket, "close"))[0], 4001);
  },

  // The reply to each piece must come before the next is sent.
  async duplex() {
    const upload = request(`${url}/echo`, { method: "POST", headers });
    upload.write("one");
    const [response] = await once(upload, "response");
    assert.equal(String((await once(response, "data"))[0]), "one");
    response.pause();
    upload.end("two");
    assert.equal(await text(response), "two");
  },

  async stall() {
    await once(request(`${url}/flood`, { headers }).end(), "response");
    console.log("stalled");
    await new Promise((resolve) => setTimeout(resolve, 60_000));
  },

  async heartbeat() {
    const { socket } = new Peer(url);
    await once(socket, "open");
    const timer = setInterval(() => socket.send("."), 200);
    console.log("open");
    await once(socket, "close");
    clearInterval(timer);
  },

  async vite() {
    assert.match(await get("/"), /@vite\/client/);
    assert.match(await get("/main.js"), /first/);
    const token = /wsToken = "(.*)"/.exec(await get("/@vite/client"))?.[1];
    const peer = new Peer(`${url}/?token=${token}`, ["vite-hmr"]);
    await peer.until('"connected"');
    console.log("connected");
    await peer.until('"js-update"');
    assert.match(await get("/main.js"), /second/);
    peer.socket.close();
  },

  async terminal() {
    const peer = new Peer(`${url}?rows=30&columns=100`);
    await once(peer.socket, "open");
    peer.type("stty size; echo $TERM $OUTBOARD_PREVIEW_URL_3000 $PWD\r");
    await peer.until("30 100");
    await peer.until("xterm-256color http://3000-ses-");
    peer.socket.send(JSON.stringify({ type: "resize", rows: 41, columns: 132 }));
    peer.type("stty size\r");
    await peer.until("41 132");
    peer.socket.send("{}");
    await peer.until('"type":"error"');
    peer.type("sh -c 'echo nap$((1 + 1)); exec sleep 600'\r");
    await peer.until("nap2");
    peer.type("\x03");
    await peer.until("^C");
    peer.socket.send(Buffer.from("echo typed >no"), { fin: false });
    peer.type("te; seq 200000; exit 7\r");
    assert.equal((await once(peer.socket, "close"))[0], 1000);
    assert.match(peer.heard, /199999\r\n200000\r\n.*\{"type":"exit","exit_code":7\}$/s);
  },

  async abandon() {
    const peer = new Peer(url);
    await once(peer.socket, "open");
    peer.type("sh -c 'echo nap$((1 + 1)); exec sleep 777'\r");
    await peer.until("nap2");
    peer.socket.send(Buffer.alloc(2 * 1024 * 1024));
    assert.equal((await once(peer.socket, "close"))[0], 1009);
  },
};

setTimeout(() => assert.fail(`${scene} took too long`), 60_000).unref();
scenes[scene]?.().then(() => console.log("done"));
