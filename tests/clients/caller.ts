// A WebSocket client for a sandbox: caller.cjs URL [AUTHORIZATION]
// It prints the server's greeting, and the length of what comes back of a long message.
import { WebSocket } from "ws";

const [url = "", authorization] = process.argv.slice(2);
const socket = new WebSocket(url, { headers: authorization ? { authorization } : {} });
socket.once("message", (greeting) => {
  socket.send("x".repeat(300_000));
  socket.once("message", (echoed) => {
    console.log(`${greeting} ${`${echoed}`.length}`);
    socket.close();
  });
});
