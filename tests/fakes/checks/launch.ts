import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

/** Starts a stand-in for the length of one test. */
export async function launch(t, name: string, ...args: string[]) {
  const program = fileURLToPath(new URL(`${name}.js`, import.meta.url));
  const child = spawn(process.execPath, [program, ...args], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => child.kill());
  const [url] = await once(createInterface(child.stdout), "line");
  const control = async (route: string, body?: unknown) => {
    const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
    return (await fetch(`${url}/control/${route}`, options)).json();
  };
  return { url, control };
}

/** Options for a test whose client library does not support older versions of Node. */
export function needsNode(major: number) {
  const running = Number.parseInt(process.versions.node, 10);
  return { skip: running < major && `needs Node ${major}, and this is ${running}` };
}
