// What people do in the workspace, and how the app hears of it: signed requests, or Socket Mode.
import { createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { type WebSocket, WebSocketServer } from "ws";
import { demand, type Fields } from "../shared/json";
import { APP, add, BOT, nextTs, state, TEAM } from "./workspace";

export const SIGNING_SECRET = "stand-in-signing-secret";

export interface Manner {
  /** Slack sends an event again if it is not acknowledged in three seconds. */
  times?: number;
  secret?: string;
  age_s?: number;
}

export interface Saying extends Manner {
  channel: string;
  user: string;
  text: string;
  thread_ts?: string;
  bot_id?: string;
  files?: { name: string; mimetype: string; base64?: string; url?: string }[];
}

export interface Pressing extends Manner {
  channel: string;
  user: string;
  label: string;
}

export const files = new Map<string, Buffer>();
const tickets = new Set<string>();
const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
const sockets: WebSocket[] = [];

server.on("connection", (socket, request) => {
  if (!tickets.delete(new URL(`${request.url}`, "ws://slack").searchParams.get("ticket") ?? "")) {
    return socket.close();
  }
  state.sockets = sockets.push(socket);
  socket.on("close", () => {
    sockets.splice(sockets.indexOf(socket), 1);
    state.sockets = sockets.length;
  });
  socket.on("message", (data) => {
    const { envelope_id } = JSON.parse(`${data}`) as Fields;
    state.owed = state.owed.filter((id) => id !== envelope_id);
  });
  const hello = {
    type: "hello",
    num_connections: sockets.length,
    connection_info: { app_id: APP },
  };
  socket.send(JSON.stringify(hello));
  socket.ping();
});

/** Once it is started, the sockets have a name that only this proxy can reach. */
const PROXIED = "sockets.slack.test:80";
const proxy = createServer().on("connect", ({ url }, socket) => {
  socket.on("error", () => {});
  if (url !== PROXIED) {
    return void socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  }
  const onward = connect((server.address() as AddressInfo).port, "127.0.0.1");
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  socket.pipe(onward.on("error", () => {})).pipe(socket);
});

export async function startProxy(): Promise<Fields> {
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` };
}

export function openConnection(): Fields {
  const ticket = randomUUID();
  tickets.add(ticket);
  const { port } = server.address() as AddressInfo;
  const host = proxy.listening ? PROXIED : `127.0.0.1:${port}`;
  return { url: `ws://${host}/link/?ticket=${ticket}&app_id=${APP}` };
}

/** Asks the app to replace each connection, and waits until it has closed them. */
export async function refresh(): Promise<Fields> {
  const closings = sockets.map((socket) => {
    socket.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
    return new Promise((resolve) => socket.once("close", resolve));
  });
  return { closed: (await Promise.all(closings)).length };
}

async function sendOnce(payload: Fields, manner: Manner, attempt: number): Promise<Fields> {
  const isForm = payload.type === "block_actions";
  const json = JSON.stringify(payload);
  if (!state.settings.url) {
    const socket = sockets[attempt % sockets.length];
    demand(socket, "the app has no connection");
    const envelope = { envelope_id: randomUUID(), payload, accepts_response_payload: false };
    const kind = isForm ? { type: "interactive" } : { type: "events_api", retry_attempt: attempt };
    state.owed.push(envelope.envelope_id);
    socket.send(JSON.stringify({ ...envelope, ...kind }));
    return { status: 200 };
  }
  const body = isForm ? `${new URLSearchParams({ payload: json })}` : json;
  const stamp = Math.floor(Date.now() / 1000) - (manner.age_s ?? 0);
  const mac = createHmac("sha256", manner.secret ?? SIGNING_SECRET).update(`v0:${stamp}:${body}`);
  const headers = {
    "content-type": isForm ? "application/x-www-form-urlencoded" : "application/json",
    "x-slack-request-timestamp": `${stamp}`,
    "x-slack-signature": `v0=${mac.digest("hex")}`,
    ...(attempt && { "x-slack-retry-num": `${attempt}`, "x-slack-retry-reason": "http_timeout" }),
  };
  const reply = await fetch(state.settings.url, { method: "POST", headers, body });
  return { status: reply.status, body: await reply.text() };
}

export async function send(payload: Fields, manner: Manner): Promise<Fields> {
  let answer = {};
  for (let attempt = 0; attempt < (manner.times ?? 1); attempt++) {
    answer = await sendOnce(payload, manner, attempt);
  }
  return answer;
}

function sendEvent(event: Fields, manner: Manner): Promise<Fields> {
  const authorizations = [
    { team_id: TEAM, user_id: BOT, is_bot: true, is_enterprise_install: false },
  ];
  const envelope = { type: "event_callback", team_id: TEAM, api_app_id: APP, authorizations };
  const time = Math.floor(Date.now() / 1000);
  return send({ ...envelope, event_id: `Ev${nextTs()}`, event_time: time, event }, manner);
}

export async function say(saying: Saying, origin: string): Promise<Fields> {
  const { channel, user, text, thread_ts, bot_id } = saying;
  const uploads = saying.files?.map(({ name, mimetype, base64 = "", url }) => {
    const path = `/files-pri/${TEAM}-F${files.size}/${name}`;
    const bytes = Buffer.from(base64, "base64");
    files.set(path, bytes);
    const about = { name, mimetype, filetype: name.split(".").pop(), size: bytes.length };
    return {
      id: `F${files.size}`,
      ...about,
      is_external: !!url,
      url_private: url ?? origin + path,
    };
  });
  const fields = { user, text, thread_ts, bot_id, files: uploads };
  const { served } = add(channel, fields, { shown: text, buttons: [], pings: [] });
  const event = { ...served, channel, event_ts: served.ts };
  const isDirect = channel.startsWith("D");
  const kind = { channel_type: isDirect ? "im" : "channel", subtype: uploads && "file_share" };
  const answer = await sendEvent({ ...event, ...kind }, saying);
  if (!isDirect && text.includes(`<@${BOT}>`)) {
    await sendEvent({ ...event, type: "app_mention" }, saying);
  }
  return { ...answer, ts: served.ts };
}

/** Presses the newest button of that label which the user has been shown in the channel. */
export function press(pressing: Pressing): Promise<Fields> {
  const { channel, user, label } = pressing;
  for (const message of [...state.messages].reverse()) {
    const button = [...message.buttons, ...message.former_buttons].find((it) => it.label === label);
    if (button && message.channel === channel && (message.only_for ?? user) === user) {
      const { action_id, value } = button;
      const text = { type: "plain_text", text: label };
      const is_ephemeral = !!message.only_for;
      const payload = {
        type: "block_actions",
        api_app_id: APP,
        team: { id: TEAM, domain: "acme" },
        user: { id: user, username: user.toLowerCase(), team_id: TEAM },
        channel: { id: channel, name: "general" },
        container: {
          type: "message",
          message_ts: message.served.ts,
          channel_id: channel,
          is_ephemeral,
        },
        message: is_ephemeral ? undefined : message.served,
        actions: [{ type: "button", block_id: "b", action_id, text, value, action_ts: nextTs() }],
      };
      return send(payload, pressing);
    }
  }
  throw new Error(`${user} sees no button ${label} in ${channel}`);
}
