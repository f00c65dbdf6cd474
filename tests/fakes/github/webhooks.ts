// Webhooks, made from the payloads that @octokit/webhooks-examples has gathered.
import { createHmac, randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import type { Fields } from "../shared/json";

interface Order {
  url: string;
  secret: string;
  event: string;
  action: string;
  /** Values to put in the example, by dotted path. */
  set: Fields;
  delivery?: string;
}

function exampleOf({ event, action }: Order): Fields {
  // It is 4 MB, which most tests have no use for.
  const all: { name: string; examples: Fields[] }[] = createRequire(import.meta.url)(
    "@octokit/webhooks-examples",
  );
  const examples = all.find((it) => it.name === event)?.examples;
  const example = examples?.find((it) => (it.action ?? "") === action);
  if (!example) {
    throw new Error(`there is no example of ${event}.${action}`);
  }
  return structuredClone(example);
}

/** Returns the status and the body of the answer. */
export async function deliver(order: Order): Promise<object> {
  const payload = exampleOf(order);
  for (const [path, value] of Object.entries(order.set)) {
    const names = path.split(".");
    const last = names.pop() ?? "";
    names.reduce((holder, name) => holder[name] as Fields, payload)[last] = value;
  }
  const body = JSON.stringify(payload);
  const headers = {
    "content-type": "application/json",
    "x-github-event": order.event,
    "x-github-delivery": order.delivery ?? randomUUID(),
    "x-hub-signature-256": `sha256=${createHmac("sha256", order.secret).update(body).digest("hex")}`,
  };
  const answer = await fetch(order.url, { method: "POST", headers, body });
  return { status: answer.status, body: await answer.json() };
}
