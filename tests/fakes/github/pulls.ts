// Pull requests.
import { spawnSync } from "node:child_process";
import type { Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import type { Pull, State } from "./state";

const TITLE_MAX_CHARACTERS = 256;
const BODY_MAX_CHARACTERS = 65536;

function invalid(error: Fields): Refusal {
  return new Refusal(422, "Validation Failed", { errors: [{ resource: "PullRequest", ...error }] });
}

function required(fields: Fields, field: string): string {
  const value = fields[field];
  if (typeof value !== "string" || !value.trim()) {
    throw invalid({ field, code: "missing_field" });
  }
  return value;
}

function succeeds(folder: string, ...args: string[]): boolean {
  return spawnSync("git", ["--git-dir", folder, ...args]).status === 0;
}

export function listPulls(state: State, repo: string, query: URLSearchParams): Pull[] {
  const wanted = query.get("state") ?? "open";
  const head = query.get("head");
  return state.pulls.filter(
    (pull) =>
      pull.repo === repo &&
      (wanted === "all" || pull.state === wanted) &&
      // GitHub ignores a filter that lacks the owner.
      (!head?.includes(":") || pull.head.label === head),
  );
}

export function openPull(state: State, repo: string, fields: Fields, origin: string): Pull {
  const folder = state.folderOf(repo);
  const title = required(fields, "title");
  const body = typeof fields.body === "string" ? fields.body : null;
  if (title.length > TITLE_MAX_CHARACTERS || (body ?? "").length > BODY_MAX_CHARACTERS) {
    throw invalid({ code: "custom", message: "title or body is too long" });
  }
  const branch = (field: string): string => {
    const name = required(fields, field).replace(/^.*:/, "");
    if (!succeeds(folder, "show-ref", "--verify", `refs/heads/${name}`)) {
      throw invalid({ field, code: "invalid" });
    }
    return name;
  };
  const head = branch("head");
  const base = branch("base");
  const label = `${repo.split("/")[0]}:${head}`;
  if (listPulls(state, repo, new URLSearchParams({ head: label })).length) {
    throw invalid({ code: "custom", message: `A pull request already exists for ${label}.` });
  }
  if (succeeds(folder, "merge-base", "--is-ancestor", `heads/${head}`, `heads/${base}`)) {
    throw invalid({ code: "custom", message: `No commits between ${base} and ${head}` });
  }
  if (fields.draft === true && !state.settings.drafts) {
    const message = "Draft pull requests are not supported in this repository.";
    throw invalid({ code: "custom", message });
  }
  const number = state.pulls.length + 1;
  const pull: Pull = {
    repo,
    number,
    state: "open",
    title,
    body,
    html_url: `${origin}/${repo}/pull/${number}`,
    head: { ref: head, label },
    base: { ref: base },
    draft: fields.draft === true,
  };
  state.pulls.push(pull);
  return pull;
}

export function findPull(state: State, repo: string, number: number): Pull {
  const pull = state.pulls.find((one) => one.repo === repo && one.number === number);
  if (!pull) {
    throw new Refusal(404, "Not Found");
  }
  return pull;
}

function changeBase(state: State, pull: Pull, base: string): Pull {
  const folder = state.folderOf(pull.repo);
  if (pull.state !== "open") {
    const message = "Cannot change the base branch of a closed pull request.";
    throw invalid({ field: "base", code: "invalid", message });
  }
  if (!succeeds(folder, "show-ref", "--verify", `refs/heads/${base}`)) {
    throw invalid({ field: "base", code: "invalid" });
  }
  pull.base = { ref: base };
  return pull;
}

/**
 * Deleting a branch closes the pull requests from it and into it. If it is deleted from its merged
 * pull request's page, those into it get that one's base instead: see "Pull request retargeting" in
 * GitHub's changelog. Deleting the ref, as `gh pr merge --delete-branch` does, retargets nothing.
 */
export function deleteBranch(state: State, number: number, fromPage: boolean): Pull[] {
  const own = state.pulls[number - 1];
  if (!own) {
    throw new Refusal(404, "Not Found");
  }
  git(state, own, "update-ref", "-d", headOf(own));
  own.state = "closed";
  for (const pull of listPulls(state, own.repo, new URLSearchParams())) {
    if (pull.base.ref === own.head.ref) {
      Object.assign(
        pull,
        fromPage && own.merge_commit_sha ? { base: own.base } : { state: "closed" },
      );
    }
  }
  return state.pulls;
}

export function editPull(state: State, repo: string, number: number, fields: Fields): Pull {
  const pull = findPull(state, repo, number);
  if ("base" in fields) {
    return changeBase(state, pull, required(fields, "base"));
  }
  if ("title" in fields) {
    pull.title = required(fields, "title");
    return pull;
  }
  if (typeof fields.body !== "string" || fields.body.length > BODY_MAX_CHARACTERS) {
    throw invalid({ field: "body", code: "invalid" });
  }
  pull.body = fields.body;
  return pull;
}

/** Changes a pull request as a person would, or adds one of theirs. */
export function setPull(state: State, fields: Pull, origin: string): Pull {
  const html_url = `${origin}/${fields.repo}/pull/${fields.number}`;
  const blank = { state: "open", title: "Theirs", body: null, draft: false, html_url };
  const pull = state.pulls[fields.number - 1] ?? { ...blank, base: { ref: "trunk" } };
  state.pulls[fields.number - 1] = { ...pull, ...fields };
  return fields;
}

function git(state: State, pull: Pull, ...args: string[]): string {
  const folder = state.folderOf(pull.repo);
  return spawnSync("git", ["--git-dir", folder, ...args]).stdout.toString();
}

function headOf(pull: Pull): string {
  return pull.fork ? `refs/pull/${pull.number}/head` : `refs/heads/${pull.head.ref}`;
}

export function nodeIdOf(pull: Pull): string {
  return `PR_${pull.number}`;
}

/** As the API has it. */
export function showPull(state: State, pull: Pull): Fields {
  const { repo, fork, head, base, ...rest } = pull;
  const sha = git(state, pull, "rev-parse", "--verify", "--quiet", headOf(pull)).trim();
  return {
    ...rest,
    node_id: nodeIdOf(pull),
    merged: rest.merge_commit_sha !== undefined,
    head: { ...head, sha, repo: { full_name: fork ?? repo } },
    base: { ...base, repo: { full_name: repo } },
  };
}

export function listCommits(state: State, pull: Pull): Fields[] {
  const range = `refs/heads/${pull.base.ref}..${headOf(pull)}`;
  const log = git(state, pull, "log", "-z", "--reverse", "--format=%H %P%n%B", range);
  return log
    .split("\0")
    .slice(0, -1)
    .map((entry) => {
      const [ids = "", ...lines] = entry.split("\n");
      const [sha, ...parents] = ids.split(" ");
      const commit = { message: lines.join("\n").trim() };
      return { sha, parents: parents.map((id) => ({ sha: id })), commit };
    });
}

export function listFiles(state: State, pull: Pull): { filename: string; patch: string }[] {
  const range = `refs/heads/${pull.base.ref}...${headOf(pull)}`;
  const names = git(state, pull, "diff", "--name-only", "-z", range).split("\0").slice(0, -1);
  return names.map((filename) => {
    const diff = git(state, pull, "diff", range, "--", filename);
    return { filename, status: "modified", patch: diff.slice(diff.indexOf("@@")).trimEnd() };
  });
}
