// Everything that the stand-in GitHub knows, but for the repositories on disk.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Headers, Refusal } from "../shared/server";

export type Permissions = Record<string, string>;

export interface Person {
  id: number;
  emails?: { email: string; verified: boolean; primary: boolean }[];
  orgs?: Record<string, "active" | "pending">;
  repos?: Record<string, "pull" | "push">;
}

export interface Settings {
  /** What the App's installation, and the plain token, may do. */
  granted: Permissions;
  token_life_s: number;
  /** A shell pattern for the branches that take no pushes. */
  protected: string;
  callback_url: string;
  webhook_url: string;
  user_token_life_s: number;
  /** By login. */
  people: Record<string, Person>;
  /** The login of whoever comes to sign in. */
  visitor: string;
}

/** Answers the next request whose method and URL contain `on`. */
export interface Fault {
  on: string;
  status: number;
  message?: string;
  headers?: Headers;
}

export interface Grant {
  token: string;
  /** Bare names. Without them, the token reaches every repository. */
  repositories?: string[];
  permissions: Permissions;
  expires_at?: string;
}

export interface Pull {
  repo: string;
  number: number;
  state: "open" | "closed";
  title: string;
  body: string | null;
  html_url: string;
  head: { ref: string; label: string };
  base: { ref: string };
}

export class State {
  readonly settings: Settings = {
    granted: { contents: "write", pull_requests: "write", workflows: "write" },
    token_life_s: 3600,
    protected: "",
    callback_url: "",
    webhook_url: "",
    user_token_life_s: 28_800,
    people: {},
    visitor: "",
  };
  readonly faults: Fault[] = [];
  readonly manifests: object[] = [];
  readonly minted: Grant[] = [];
  readonly pulls: Pull[] = [];
  readonly requests: { request: string; at_ms: number }[] = [];

  constructor(
    readonly root: string,
    readonly plainToken: string | undefined,
  ) {}

  /** The folder of the repository "owner/name". */
  folderOf(repo: string): string {
    const folder = join(this.root, `${repo}.git`);
    if (!existsSync(folder)) {
      throw new Refusal(404, "Not Found");
    }
    return folder;
  }

  /** Records a request, and throws the fault that was waiting for it, if any. */
  admit(request: string): void {
    this.requests.push({ request, at_ms: Date.now() });
    const fault = this.faults.find(({ on }) => request.includes(on));
    if (fault) {
      this.faults.splice(this.faults.indexOf(fault), 1);
      throw new Refusal(fault.status, fault.message ?? "injected fault", {}, fault.headers);
    }
  }
}
