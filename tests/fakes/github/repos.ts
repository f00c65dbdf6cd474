// What lies below /repos/{owner}/{repo}: people's access, files, comments and checks.
import { spawnSync } from "node:child_process";
import { asString, type Fields, parseObject } from "../shared/json";
import { type Call, type Headers, Refusal } from "../shared/server";
import { editPull, findPull, listCommits, listFiles, listPulls, openPull, showPull } from "./pulls";
import type { CheckRun, Comment, Grant, Pull, State } from "./state";
import {
  addReply,
  addReview,
  byline,
  findIssue,
  listReviews,
  nextId,
  showLineComment,
} from "./threads";
import { allows, authorize } from "./tokens";

export type Answer = [status: number, body: unknown, headers?: Headers];

export interface Visit {
  state: State;
  call: Call;
  repo: string;
  grant: Grant;
}

/** `member` holds the items, for a list that is not a bare array. */
function page({ state, call }: Visit, items: unknown[], member?: string): Answer {
  const next = new URL(call.url);
  const size = Math.min(Number(next.searchParams.get("per_page") ?? 30), state.settings.page_max);
  const number = Number(next.searchParams.get("page") ?? 1);
  const shown = items.slice((number - 1) * size, number * size);
  next.searchParams.set("page", String(number + 1));
  const links = [`<${call.url}>; rel="first"`];
  if (number * size < items.length) {
    links.push(`<${next}>; rel="next"`);
  }
  const body = member ? { total_count: items.length, [member]: shown } : shown;
  return [200, body, { link: links.join(", ") }];
}

function found<Value>(value: Value | undefined): Value {
  if (value === undefined) {
    throw new Refusal(404, "Not Found");
  }
  return value;
}

function permission({ state, repo }: Visit, login: string): Answer {
  const access = found(state.settings.people[login]).repos?.[repo];
  return [200, { permission: access === "push" ? "write" : access ? "read" : "none" }];
}

function contents({ state, repo }: Visit, path: string): Answer {
  const git = (...args: string[]) => spawnSync("git", ["--git-dir", state.folderOf(repo), ...args]);
  const listing = git("ls-tree", "--name-only", `HEAD:${path}`);
  if (listing.status === 0) {
    const names = listing.stdout.toString().trim().split("\n");
    return [200, names.map((name) => ({ name }))];
  }
  const file = git("cat-file", "blob", `HEAD:${path}`);
  const content = found(file.status === 0 ? file.stdout : undefined).toString("base64");
  return [200, { type: "file", encoding: "base64", content: content.replace(/.{60}/g, "$&\n") }];
}

function write(visit: Visit, comment: Comment): Fields {
  const onPull = visit.state.pulls.some((pull) => pull.number === comment.number);
  if (!allows(visit.grant.permissions, onPull ? "pull_requests" : "issues", "write")) {
    throw new Refusal(403, "Resource not accessible by integration");
  }
  comment.versions.push(asString(parseObject(visit.call.body).body, "body"));
  return showComment(comment);
}

function showComment({ id, versions, login }: Comment): Fields {
  return { ...byline(id, login), body: versions.at(-1) };
}

function addComment(visit: Visit, number: string): Answer {
  const comment = { id: nextId(visit.state), number: Number(number), versions: [] };
  const shown = write(visit, comment);
  visit.state.comments.push(comment);
  return [201, shown];
}

function editComment(visit: Visit, id: string): Answer {
  return [200, write(visit, found(visit.state.comments.find((one) => one.id === Number(id))))];
}

function listComments(visit: Visit, number: string): Answer {
  const comments = visit.state.comments.filter((one) => one.number === Number(number));
  return page(visit, comments.map(showComment));
}

function checkRun({ state }: Visit, id: string): CheckRun {
  return found(state.settings.check_runs[Number(id) - 1]);
}

function listCheckRuns(visit: Visit): Answer {
  const runs = visit.state.settings.check_runs.map(({ name, conclusion, log }, index) => ({
    id: index + 1,
    name,
    status: conclusion ? "completed" : "in_progress",
    conclusion: conclusion ?? null,
    app: { slug: log === undefined ? "other-ci" : "github-actions" },
    output: { summary: null },
  }));
  return page(visit, runs, "check_runs");
}

function linkToLog(visit: Visit, id: string): Answer {
  found(checkRun(visit, id).log);
  return [302, undefined, { location: `${visit.call.url.origin}/logs/${id}` }];
}

/** Those that have the commit anywhere, and not only at their head. */
function listPullsWith(visit: Visit, commit: string): Answer {
  const { state, repo } = visit;
  const pulls = listPulls(state, repo, new URLSearchParams())
    .filter((pull) => listCommits(state, pull).some(({ sha }) => sha === commit))
    .map((pull) => ({ ...showPull(state, pull), merged: undefined }));
  return page(visit, pulls);
}

function pullOf({ state, repo }: Visit, number: string): Pull {
  return findPull(state, repo, Number(number));
}

function listLineComments(visit: Visit, number: string): Answer {
  const comments = visit.state.line_comments.filter((one) => one.number === Number(number));
  return page(visit, comments.map(showLineComment));
}

type Handler = (visit: Visit, part: string) => Answer;

/** Each has the permission that it needs, or "metadata", which every token has. */
const ROUTES: [route: RegExp, needs: string, handle: Handler][] = [
  [/^GET $/, "metadata", ({ repo }) => [200, { full_name: repo }]],
  [/^GET \/collaborators\/([^/]+)\/permission$/, "metadata", permission],
  [/^GET \/contents\/?(.*)$/, "contents read", contents],
  [
    /^GET \/issues\/(\d+)$/,
    "issues read",
    ({ state, repo, call }, number) => [
      200,
      findIssue(state, repo, Number(number), call.url.origin),
    ],
  ],
  [
    /^GET \/pulls\/(\d+)\/files$/,
    "pull_requests read",
    (it, number) => page(it, listFiles(it.state, pullOf(it, number))),
  ],
  [/^GET \/pulls\/(\d+)\/comments$/, "pull_requests read", listLineComments],
  [
    /^GET \/pulls\/(\d+)\/reviews$/,
    "pull_requests read",
    (it, number) => page(it, listReviews(it.state, pullOf(it, number))),
  ],
  [
    /^POST \/pulls\/(\d+)\/reviews$/,
    "pull_requests write",
    (it, number) => [200, addReview(it.state, pullOf(it, number), parseObject(it.call.body))],
  ],
  [
    /^POST \/pulls\/\d+\/comments\/(\d+)\/replies$/,
    "pull_requests write",
    ({ state, call }, id) => [201, addReply(state, Number(id), parseObject(call.body))],
  ],
  [/^GET \/issues\/(\d+)\/comments$/, "metadata", listComments],
  [/^POST \/issues\/(\d+)\/comments$/, "metadata", addComment],
  [/^PATCH \/issues\/comments\/(\d+)$/, "metadata", editComment],
  [/^GET \/commits\/\w+\/check-runs$/, "checks read", listCheckRuns],
  [/^GET \/commits\/(\w+)\/pulls$/, "pull_requests read", listPullsWith],
  [
    /^GET \/commits\/\w+\/status$/,
    "statuses read",
    (it) => page(it, it.state.settings.statuses, "statuses"),
  ],
  [
    /^GET \/check-runs\/(\d+)\/annotations$/,
    "checks read",
    (it, id) => page(it, checkRun(it, id).annotations ?? []),
  ],
  [/^GET \/actions\/jobs\/(\d+)\/logs$/, "actions read", linkToLog],
  [
    /^GET \/branches\/([^/]+)$/,
    "contents read",
    ({ state }, name) => [200, { name, protected: state.settings.protected === name }],
  ],
  [
    /^GET \/pulls$/,
    "pull_requests read",
    (it) => {
      const pulls = listPulls(it.state, it.repo, it.call.url.searchParams);
      return page(
        it,
        pulls.map((pull) => ({ ...showPull(it.state, pull), merged: undefined })),
      );
    },
  ],
  [
    /^POST \/pulls$/,
    "pull_requests write",
    ({ state, call, repo, grant }) => {
      authorize(grant, repo, "contents", "read");
      return [201, showPull(state, openPull(state, repo, parseObject(call.body), call.url.origin))];
    },
  ],
  [
    /^GET \/pulls\/(\d+)$/,
    "pull_requests read",
    ({ state, repo }, number) => [200, showPull(state, findPull(state, repo, Number(number)))],
  ],
  [
    /^PATCH \/pulls\/(\d+)$/,
    "pull_requests write",
    ({ state, call, repo }, number) => [
      200,
      showPull(state, editPull(state, repo, Number(number), parseObject(call.body))),
    ],
  ],
  [
    /^GET \/pulls\/(\d+)\/commits$/,
    "pull_requests read",
    (it, number) => page(it, listCommits(it.state, findPull(it.state, it.repo, Number(number)))),
  ],
];

/** `route` is the method, a space and what follows the repository in the path. */
export function answerRepo(visit: Visit, route: string): Answer {
  const [pattern, needs, handle] = found(ROUTES.find(([each]) => each.test(route)));
  const [name = "", level = "read"] = needs.split(" ");
  authorize(visit.grant, visit.repo, name, level);
  visit.state.folderOf(visit.repo);
  return handle(visit, pattern.exec(route)?.[1] ?? "");
}
