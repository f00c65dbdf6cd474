// The `eventsource` package as a client: `node watcher.cjs URL KEY LAST_TEXT TYPE...`. It leaves
// reconnecting to the package, and prints a line for each connection and each event of those types,
// until a run ends with LAST_TEXT in its result.
import { EventSource } from "eventsource";

const [url = "", key, lastText = "", ...types] = process.argv.slice(2);
const source = new EventSource(url, {
  fetch: (input, init) =>
    fetch(input, { ...init, headers: { ...init.headers, authorization: `Bearer ${key}` } }),
});

source.addEventListener("open", () => console.log("open"));
for (const type of types) {
  source.addEventListener(type, ({ lastEventId, data }) => {
    const event = JSON.parse(data);
    console.log(`${lastEventId} ${event.seq} ${type}`);
    if (type === "run.finished" && JSON.stringify(event.data).includes(lastText)) {
      source.close();
    }
  });
}
