// Everything that the stand-in GitHub knows, but for the repositories on disk.
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { type Headers, Refusal } from "../shared/server";

export type Permissions = Record<string, string>;

export interface Person {
  id: number;
  emails?: { email: string; verified: boolean; primary: boolean }[];
  orgs?: Record<string, "active" | "pending">;
  repos?: Record<string, "pull" | "push">;
}

export interface CheckRun {
  name: string;
  /** Without one, it is still running. */
  conclusion?: string;
  annotations?: object[];
  /** What its job printed. Only a check run of Actions has a log. */
  log?: string;
}

export interface Comment {
  id: number;
  /** Of its issue or pull request. */
  number: number;
  versions: string[];
  /** Outboard's own have none. */
  login?: string;
}

export interface Issue {
  repo: string;
  number: number;
  title: string;
  body: string;
  login: string;
}

export interface LineComment {
  id: number;
  number: number;
  path: string;
  line: number;
  start_line?: number;
  body: string;
  login?: string;
  in_reply_to_id?: number;
}

export interface Review {
  id: number;
  number: number;
  body: string;
  commit_id?: string;
}

export interface Settings {
  /** What the App's installation, and the plain token, may do. */
  granted: Permissions;
  token_life_s: number;
  /** For how long a new token is refused. */
  token_lag_ms: number;
  /** An allowed-signers file. With one, a ruleset demands signatures by the committer's key. */
  signers: string;
  /** While this is set, every request whose method and URL contain it gets 503. */
  down: string;
  /** While this is set, git's requests for that repository wait. */
  held: string;
  /** How long each of git's requests takes at least, as over a long distance. */
  git_latency_ms: number;
  /** A shell pattern for the branches that take no pushes. */
  protected: string;
  callback_url: string;
  webhook_url: string;
  events: string[];
  user_token_life_s: number;
  /** By login. */
  people: Record<string, Person>;
  /** The login of whoever comes to sign in. */
  visitor: string;
  page_max: number;
  /** Whether the plan has draft pull requests. */
  drafts: boolean;
  /** How many of the hour's 5,000 requests are left. */
  quota_left: number;
  /** Every commit has these two. */
  check_runs: CheckRun[];
  statuses: object[];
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
  draft: boolean;
  /** Where its head is, if elsewhere. The commits are at refs/pull/N/head. */
  fork?: string;
  merge_commit_sha?: string;
}

export class State {
  readonly settings: Settings = {
    granted: {
      contents: "write",
      pull_requests: "write",
      workflows: "write",
      issues: "write",
      checks: "read",
      statuses: "read",
      actions: "read",
    },
    token_life_s: 3600,
    token_lag_ms: 0,
    signers: "",
    down: "",
    held: "",
    git_latency_ms: 0,
    protected: "",
    callback_url: "",
    webhook_url: "",
    events: [],
    user_token_life_s: 28_800,
    people: {},
    visitor: "",
    page_max: 100,
    drafts: true,
    quota_left: 5000,
    check_runs: [],
    statuses: [],
  };
  readonly comments: Comment[] = [];
  readonly issues: Issue[] = [];
  readonly line_comments: LineComment[] = [];
  readonly reviews: Review[] = [];
  /** A repository's id is its place here. Only those that were renamed have one. */
  readonly renames: { from: string; to: string }[] = [];
  readonly faults: Fault[] = [];
  /** The size of each of git's requests, together with its answer. */
  readonly git_bytes: number[] = [];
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

  rename(from: string, to: string): void {
    renameSync(this.folderOf(from), join(this.root, `${to}.git`));
    this.renames.push({ from, to });
    for (const pull of this.pulls.filter((it) => it.repo === from)) {
      pull.repo = to;
    }
  }

  /** The repository that had this name has the id that this returns, or else it is 0. */
  idOfFormer(repo: string): number {
    return this.renames.findIndex(({ from }) => from === repo) + 1;
  }

  quotaHeaders(): Headers {
    return {
      "x-ratelimit-limit": "5000",
      "x-ratelimit-remaining": String(this.settings.quota_left),
      "x-ratelimit-reset": String(Math.floor(Date.now() / 1000) + 3600),
    };
  }

  /** Records a request, and throws the fault that was waiting for it, if any. */
  admit(request: string): void {
    this.requests.push({ request, at_ms: Date.now() });
    if (this.settings.down && request.includes(this.settings.down)) {
      throw new Refusal(503, "Service Unavailable");
    }
    const fault = this.faults.find(({ on }) => request.includes(on));
    if (fault) {
      this.faults.splice(this.faults.indexOf(fault), 1);
      throw new Refusal(fault.status, fault.message ?? "injected fault", {}, fault.headers);
    }
  }
}
