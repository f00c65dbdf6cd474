// A "VM": namespaces made by bubblewrap, on a root folder of its own and the host's /usr.
//
// Only one host uid is to be had, so modes play ownership. What is root's is read-only, which stops
// the user but not root's capabilities, and `chown` gives a path away by making it writable.
import { type ChildProcessWithoutNullStreams, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, lstatSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Server } from "node:net";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { promisify } from "node:util";
import { type Policy, serveEgress } from "./network";

export const CWD = "/vercel/sandbox";
const ENVIRONMENT = {
  PATH: "/opt/stand-in:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
  HOME: "/vercel",
  LANG: "C.UTF-8",
};
const IMAGE_FILES = {
  "etc/passwd": "root:x:0:0::/root:/bin/bash\nubuntu:x:1000:1000::/vercel:/bin/bash\n",
  "etc/group": "root:x:0:\nubuntu:x:1000:\n",
  "etc/hosts": "127.0.0.1 localhost\n",
  "etc/ld.so.cache": "",
  "opt/stand-in/chown": '#!/bin/sh\n[ "$(id -u) $1" = "0 1000:1000" ] && shift && chmod u+w "$@"\n',
};
const ROOTS_FOLDERS = ["etc/alternatives", "etc", "home", "var/lib", "var", "usr", "run", "proc"];
const AS_ROOT = ["sh", "-c", 'umask 222; exec "$@"', "sudo"];
// The user's commands share one user namespace, that of process 2, so that they can see each other.
const IDLE_USER = ["unshare", "--map-user=1000", "--map-group=1000", "sh", "-c", "echo; read -r _"];
const AS_USER = ["nsenter", "--target", "2", "--preserve-credentials", "-U"];
const DIAL = 'exec 3<>"/dev/tcp/127.0.0.1/$0" || exit; cat <&0 >&3 2>&- & cat <&3; kill $!';

/** With the capabilities to read and remove whatever a command has locked. */
export async function onDisk(...argv: string[]): Promise<string> {
  return (await promisify(execFile)("unshare", ["--map-root-user", ...argv])).stdout;
}

function layOutImage(root: string): void {
  for (const folder of [...ROOTS_FOLDERS, "dev", "tmp", "opt/stand-in", CWD]) {
    mkdirSync(`${root}/${folder}`, { recursive: true });
  }
  for (const [path, content] of Object.entries(IMAGE_FILES)) {
    writeFileSync(`${root}/${path}`, content, { mode: 0o555 });
  }
  for (const name of ["bin", "sbin", "lib", "lib64"]) {
    if (lstatSync(`/${name}`, { throwIfNoEntry: false })) {
      symlinkSync(`usr/${name}`, `${root}/${name}`);
    }
  }
  for (const folder of [...ROOTS_FOLDERS, "."]) {
    chmodSync(`${root}/${folder}`, 0o555);
  }
}

export interface Launch {
  argv: string[];
  cwd?: string;
  env?: Record<string, string>;
  sudo?: boolean;
}

export class Machine {
  private pid = 0;
  private ended: Promise<unknown> = Promise.resolve();
  private readonly servers: Server[] = [];
  readonly disk: string;

  constructor(private readonly folder: string) {
    this.disk = `${folder}/disk`;
  }

  /** `source` is a snapshot's folder. */
  async boot(source: string | undefined, missing: string[], policy: () => Policy): Promise<void> {
    mkdirSync(`${this.folder}/run`, { recursive: true });
    if (source) {
      await onDisk("cp", "-a", source, this.disk);
    } else {
      layOutImage(this.disk);
    }
    this.servers.push(serveEgress(`${this.folder}/run/egress.sock`, policy));
    const options = [
      ["--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0", "--die-with-parent"],
      ["--bind", this.disk, "/", "--ro-bind", `${this.folder}/run`, "/run"],
      ...["/usr", "/etc/alternatives", "/etc/ld.so.cache"].map((it) => ["--ro-bind-try", it, it]),
      ...missing.map((name) => ["--ro-bind", "/dev/null", `/usr/bin/${name}`]),
      ["--proc", "/proc", "--dev", "/dev", "--cap-add", "ALL", "--info-fd", "3", ...IDLE_USER],
    ];
    const bwrap = spawn("bwrap", options.flat(), {
      env: ENVIRONMENT,
      stdio: ["pipe", "pipe", "inherit", "pipe"],
    });
    this.ended = once(bwrap, "exit");
    const booted = once(bwrap.stdout as Readable, "data");
    for await (const line of createInterface(bwrap.stdio[3] as Readable)) {
      this.pid ||= Number(/"child-pid": (\d+)/.exec(line)?.[1] ?? 0);
    }
    if (!(await Promise.race([booted, this.ended.then(() => false)]))) {
      throw new Error("bubblewrap could not start a machine");
    }
  }

  /** The child leads a process group. */
  launch({ argv, cwd = CWD, env = {}, sudo }: Launch): ChildProcessWithoutNullStreams {
    const enter = ["--target", String(this.pid), "--preserve-credentials", "-U", "-m", "-p", "-n"];
    const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    const command = [...(sudo ? AS_ROOT : AS_USER), "env", "-C", cwd, ...variables, ...argv];
    const child = spawn("nsenter", [...enter, "-i", "-u", ...command], {
      env: ENVIRONMENT,
      detached: true,
    });
    child.stdin.on("error", () => {});
    return child;
  }

  /** Returns the loopback URL that leads to a port of the machine. */
  async expose(port: number): Promise<string> {
    const server = createServer((socket) => {
      const relay = this.launch({ argv: ["bash", "-c", DIAL, String(port)] });
      socket.on("error", () => relay.stdin.end());
      socket.pipe(relay.stdin);
      relay.stdout.pipe(socket);
    }).listen(0, "127.0.0.1");
    this.servers.push(server);
    await once(server, "listening");
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  async halt(): Promise<void> {
    process.kill(this.pid, "SIGKILL");
    await this.ended;
    for (const server of this.servers) {
      server.close();
    }
  }
}
