// Issues, reviews and comments on lines.
import { asString, type Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import { listFiles } from "./pulls";
import type { Issue, LineComment, Pull, State } from "./state";

/** Things are written in the order of their ids. */
export function byline(id: number, login = "stand-in-app[bot]"): Fields {
  return { id, user: { login }, created_at: new Date(id * 1000).toISOString() };
}

export function nextId(state: State): number {
  return 9000 + state.comments.length + state.line_comments.length + state.reviews.length;
}

function showIssue({ repo, number, title, body, login }: Issue, origin: string): Fields {
  const repository_url = `${origin}/api/v3/repos/${repo}`;
  return { ...byline(number, login), number, title, body, state: "open", repository_url };
}

export function findIssue(state: State, repo: string, number: number, origin: string): Fields {
  const is = (one: Issue | Pull) => one.repo === repo && one.number === number;
  const pull = state.pulls.find(is);
  const issue = state.issues.find(is);
  if (pull) {
    const { title, body } = pull;
    return { ...byline(number), number, title, body, state: pull.state, pull_request: {} };
  }
  if (!issue) {
    throw new Refusal(404, "Not Found");
  }
  return showIssue(issue, origin);
}

/** Several `repo:` qualifiers are alternatives, and all other words must be in the title. */
export function searchIssues(state: State, url: URL): Fields {
  const terms = (url.searchParams.get("q") ?? "").toLowerCase().split(" ");
  const words = terms.filter((term) => !/^(repo|is):/.test(term));
  const wantsPulls = terms.includes("is:pr") || terms.includes("is:pull-request");
  if (!wantsPulls && !terms.includes("is:issue")) {
    throw new Refusal(422, "Query must include 'is:issue' or 'is:pull-request'");
  }
  const all: (Issue | Pull)[] = wantsPulls ? state.pulls : state.issues;
  const items = all
    .filter(({ repo }) => terms.includes(`repo:${repo}`))
    .filter(({ title }) => words.every((word) => title.toLowerCase().includes(word)))
    .map(({ repo, number }) => ({
      ...findIssue(state, repo, number, url.origin),
      repository_url: `${url.origin}/api/v3/repos/${repo}`,
    }));
  return { total_count: items.length, items };
}

export function showLineComment({ id, number: _, login, ...rest }: LineComment): Fields {
  return { ...byline(id, login), ...rest };
}

export function listReviews(state: State, pull: Pull): Fields[] {
  return state.reviews
    .filter(({ number }) => number === pull.number)
    .map(({ id, body }) => {
      const { created_at: submitted_at, ...rest } = byline(id);
      return { ...rest, submitted_at, body, state: "COMMENTED" };
    });
}

function isInDiff(state: State, pull: Pull, { path, line, start_line }: LineComment): boolean {
  const patch = listFiles(state, pull).find(({ filename }) => filename === path)?.patch ?? "";
  return [...patch.matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))?/gm)].some(
    ([, first, count]) =>
      (start_line ?? line) >= Number(first) && line < Number(first) + Number(count ?? 1),
  );
}

export function addReview(state: State, pull: Pull, fields: Fields): Fields {
  const { number } = pull;
  const comments = (fields.comments ?? []) as LineComment[];
  if (fields.event !== "COMMENT" || !comments.every((one) => isInDiff(state, pull, one))) {
    throw new Refusal(422, "Unprocessable Entity");
  }
  const id = nextId(state);
  const commit_id = fields.commit_id as string | undefined;
  state.reviews.push({ id, number, body: asString(fields.body, "body"), commit_id });
  for (const comment of comments) {
    state.line_comments.push({ ...comment, id: nextId(state), number });
  }
  return { id };
}

/** Replies to replies are not supported. */
export function addReply(state: State, parentId: number, fields: Fields): Fields {
  const parent = state.line_comments.find(({ id }) => id === parentId);
  if (!parent || parent.in_reply_to_id) {
    throw new Refusal(404, "Not Found");
  }
  const { number, path, line } = parent;
  const body = asString(fields.body, "body");
  const reply = { id: nextId(state), number, path, line, body, in_reply_to_id: parentId };
  state.line_comments.push(reply);
  return showLineComment(reply);
}
