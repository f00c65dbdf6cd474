// What the stand-in GitLab holds.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Fields } from "../shared/json";
import { Refusal } from "../shared/server";

export const [GUEST, REPORTER, DEVELOPER, MAINTAINER, OWNER] = [10, 20, 30, 40, 50] as const;

export interface Person {
  id: number;
  username: string;
  /** By the path of a group or a project. */
  roles: Record<string, number>;
  blocked?: boolean;
  bot?: boolean;
  admin?: boolean;
  email?: string;
  unconfirmed?: boolean;
}

export interface Token {
  username: string;
  scopes: string[];
  expires_at?: string;
  /** Only OAuth's tokens have these. */
  ends_ms?: number;
  refresh_token?: string;
  revoked?: boolean;
}

export interface Project {
  id: number;
  path: string;
  former_paths: string[];
}

export interface Note {
  id: number;
  discussion_id: string;
  author: string;
  body: string;
  position?: Fields;
  system?: boolean;
  internal?: boolean;
}

export interface Issue {
  kind: "issues" | "merge_requests";
  project_id: number;
  iid: number;
  author: string;
  title: string;
  description: string;
  state: "opened" | "closed" | "merged";
  labels: string[];
  assignees: string[];
  confidential?: boolean;
  notes: Note[];
}

export interface Version {
  id: number;
  head_commit_sha: string;
  base_commit_sha: string;
  start_commit_sha: string;
}

export interface MergeRequest extends Issue {
  source_project_id: number;
  source_branch: string;
  target_branch: string;
  reviewers: string[];
  /** The newest is first. There is none until it has been prepared. */
  versions: Version[];
  merge_commit_sha?: string;
  squash_commit_sha?: string;
}

export interface Job {
  id: number;
  name: string;
  status: string;
  allow_failure?: boolean;
  log?: string;
  /** A bridge has the id of the pipeline that it has triggered. */
  downstream?: number;
  /** A status from outside has this. */
  description?: string;
}

export interface Pipeline {
  id: number;
  project_id: number;
  sha: string;
  ref: string;
  source: string;
  yaml_errors?: string;
  jobs: Job[];
}

export interface Hook extends Fields {
  id: number;
  /** The path of a group or a project. */
  holder: string;
  url: string;
}

export interface Settings {
  page_max: number;
  /** The community edition has no webhooks for groups. The free plan takes them, but sends none. */
  plan: "community" | "free" | "premium";
  /** Without it, a webhook may not lead to a private address. */
  local_requests: boolean;
  /** GitLab.com's free plan has none for groups or projects. */
  access_tokens: boolean;
  /** Older servers ignore a webhook's signing token. */
  signs: boolean;
  /** Each webhook is sent so many times. */
  sendings: number;
  /** Each webhook is changed after it has been signed. */
  tampers: boolean;
  merge_method: "merge" | "ff";
  /** Whoever comes to /oauth/authorize is this person. */
  visitor: string;
  token_life_s: number;
}

export interface Fault {
  /** It strikes the next request whose method and path match this pattern. */
  on: string;
  status: number;
  /** The request has its effect first. */
  late?: boolean;
}

export function notFound(what: string): Refusal {
  return new Refusal(404, `404 ${what} Not Found`);
}

export function found<T>(item: T | undefined, what: string): T {
  if (item === undefined) {
    throw notFound(what);
  }
  return item;
}

/** Says whether `path` is `holder`, or lies in that group. */
export function within(path: string, holder: string): boolean {
  return `${path}/`.toLowerCase().startsWith(`${holder}/`.toLowerCase());
}

export class State {
  /** The server's own URL, which is known from the first request on. */
  url = "";
  settings: Settings = {
    page_max: 100,
    plan: "free",
    local_requests: true,
    access_tokens: true,
    signs: true,
    sendings: 1,
    tampers: false,
    merge_method: "merge",
    visitor: "",
    token_life_s: 7200,
  };
  people: Record<string, Person> = {};
  tokens: Record<string, Token> = {};
  applications: Fields[] = [];
  projects: Project[] = [];
  issues: Issue[] = [];
  merge_requests: MergeRequest[] = [];
  pipelines: Pipeline[] = [];
  hooks: Hook[] = [];
  faults: Fault[] = [];
  /** These record each quick action that was run, and each name that was mentioned. */
  actions: string[] = [];
  mentions: string[] = [];
  deliveries: { status: number }[] = [];
  private lastId = 100;

  constructor(readonly root: string) {}

  nextId(): number {
    return ++this.lastId;
  }

  /** Each bare repository below the root is a project. */
  allProjects(group = ""): Project[] {
    for (const name of readdirSync(join(this.root, group)).filter((it) => !it.startsWith("."))) {
      const path = join(group, name.replace(/\.git$/, ""));
      if (!name.endsWith(".git")) {
        this.allProjects(path);
      } else if (!this.projects.some((it) => it.path === path)) {
        this.projects.push({ id: this.nextId(), path, former_paths: [] });
      }
    }
    return this.projects;
  }

  findProject(name: string | number): Project | undefined {
    return this.allProjects().find(({ id, path, former_paths }) =>
      [String(id), path, ...former_paths].includes(String(name).toLowerCase()),
    );
  }

  project(name: string | number): Project {
    return found(this.findProject(name), "Project");
  }

  hasGroup(path: string): boolean {
    return existsSync(join(this.root, path.toLowerCase()));
  }

  folderOf(project: Project): string {
    return join(this.root, `${project.path}.git`);
  }

  move(project: Project, path: string): void {
    const before = this.folderOf(project);
    for (const hook of this.hooks.filter((it) => it.holder === project.path)) {
      hook.holder = path;
    }
    project.former_paths.push(project.path);
    project.path = path;
    mkdirSync(dirname(this.folderOf(project)), { recursive: true });
    renameSync(before, this.folderOf(project));
  }

  /** Returns its output untrimmed, or undefined if it fails. */
  gitOutput(project: Project, ...args: string[]): string | undefined {
    const identity = ["-c", "user.name=GitLab", "-c", "user.email=gitlab@example.com"];
    const { status, stdout } = spawnSync("git", [...identity, ...args], {
      cwd: this.folderOf(project),
      encoding: "utf8",
    });
    return status === 0 ? stdout : undefined;
  }

  /** Returns "" if it fails. */
  git(project: Project, ...args: string[]): string {
    return this.gitOutput(project, ...args)?.trim() ?? "";
  }

  tipOf(project: Project, branch: string): string {
    return this.git(project, "rev-parse", "--verify", `refs/heads/${branch}`);
  }

  defaultBranch(project: Project): string {
    return this.git(project, "symbolic-ref", "--short", "HEAD");
  }

  /** The highest role in it and in the groups above it, or 0. */
  roleOf(person: Person, path: string): number {
    const held = Object.entries(person.roles).filter(([holder]) => within(path, holder));
    return Math.max(0, ...held.map(([, role]) => role));
  }

  userOf(username: string): Fields {
    const { id, blocked } = found(this.people[username], "User");
    const state = blocked ? "blocked" : "active";
    return { id, username, name: username, state, web_url: `${this.url}/${username}` };
  }

  /** Returns the person who has a token that still works. */
  authenticate(text: string): { person: Person; token: Token } {
    const token = this.tokens[text];
    if (token?.revoked) {
      const error_description = "Token was revoked. You have to re-authorize from the user.";
      throw new Refusal(401, "", { error: "invalid_token", error_description });
    }
    if (token?.ends_ms && token.ends_ms < Date.now()) {
      const error_description = "Token is expired.";
      throw new Refusal(401, "", { error: "invalid_token", error_description });
    }
    const person = token && this.people[token.username];
    if (!person) {
      throw new Refusal(401, "401 Unauthorized");
    }
    if (person.blocked) {
      throw new Refusal(403, "403 Forbidden - Your account has been blocked.");
    }
    return { person, token };
  }
}
