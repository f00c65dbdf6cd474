// The page at /sessions/ID/terminal: xterm.js on the session's WebSocket.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import "./terminal.css";

/** A paste is sent in pieces well below the gateway's limit for a message. */
const PIECE_BYTES = 64 * 1024;

const screen = document.getElementById("screen") as HTMLElement;
const { fontFamily, backgroundColor, color } = getComputedStyle(screen);
const terminal = new Terminal({
  fontFamily,
  fontSize: 13,
  scrollback: 10_000,
  minimumContrastRatio: 4.5,
  theme: { background: backgroundColor, foreground: color },
});
const fit = new FitAddon();
let socket: WebSocket;

function connect(): void {
  const size = `rows=${terminal.rows}&columns=${terminal.cols}`;
  let farewell = "The connection has ended";
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/v1${location.pathname}?${size}`);
  socket.binaryType = "arraybuffer";
  socket.onopen = sendSize;
  socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
    if (typeof data !== "string") {
      terminal.write(new Uint8Array(data));
      return;
    }
    const message: { type: string; exit_code: number } = JSON.parse(data);
    if (message.type === "exit") {
      farewell = `The shell exited with ${message.exit_code}`;
    }
  };
  socket.onclose = () => terminal.write(`\r\n[${farewell}. Enter opens another.]\r\n`);
}

function sendSize(): void {
  if (socket.readyState === WebSocket.OPEN) {
    socket.send(JSON.stringify({ type: "resize", rows: terminal.rows, columns: terminal.cols }));
  }
}

function sendKeys(keys: string): void {
  if (socket.readyState === WebSocket.CLOSED && keys === "\r") {
    terminal.reset();
    connect();
  } else if (socket.readyState === WebSocket.OPEN) {
    const bytes = new TextEncoder().encode(keys);
    for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
      socket.send(bytes.subarray(start, start + PIECE_BYTES));
    }
  }
}

terminal.loadAddon(fit);
terminal.open(screen);
fit.fit();
connect();
terminal.onData(sendKeys);
terminal.onResize(sendSize);
// The shell takes Tab, so this is the keyboard's way out.
terminal.attachCustomKeyEventHandler((event) => !(event.key === "Tab" && event.shiftKey));
new ResizeObserver(() => screen.clientHeight && fit.fit()).observe(screen);
if (window.parent === window) {
  terminal.focus();
}
