// Git over HTTP. Every repository is private.
import { mkdirSync, writeFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { serveGit } from "../shared/git";
import { type Call, Refusal } from "../shared/server";
import type { State } from "./state";
import { allows, authenticate, authorize, password } from "./tokens";

const GIT_PATH = /^\/([\w-]+\/[\w.-]+)\.git\/(?:info\/refs|git-upload-pack|git-receive-pack)$/;

// The sources of its rules:
// - Workflows: GitHub's "Scopes for OAuth apps" exempts only a file whose path and contents are on
//   another branch. JetBrains/junie-workflows #36 and wildfly/wildfly.org #549 report Apps refused
//   for a branch that lags behind a workflow's change.
// - Signatures: "Available rules for rulesets", which checks the commits that no other branch
//   reaches. The wording is as quoted in vercel/sandbox #169.
const PRE_RECEIVE = `#!/bin/sh
workflows() { git ls-tree -r "$1" -- .github/workflows; }
while read -r _ new ref; do
    case "\${ref#refs/heads/}" in $PROTECTED)
        echo "error: GH006: Protected branch update failed for $ref." >&2
        exit 1
    esac
    if [ "$WORKFLOWS" != true ] && [ -n "$(workflows "$new")" ]; then
        known=$(for tip in $(git rev-parse --branches); do workflows "$tip"; done)
        file=$(workflows "$new" | grep -vxF -e "$known" | head -n 1 | cut -f 2)
        if [ -n "$file" ]; then
            echo "refusing to allow a GitHub App to create or update workflow $file" >&2
            exit 1
        fi
    fi
    if [ -n "$SIGNERS" ] &&
        git -c gpg.ssh.allowedSignersFile="$SIGNERS" log --format='%G? %GS %ce' "$new" --not --all |
        grep -qvE '^G (.+) \\1$'; then
        echo "error: GH013: Repository rule violations found for $ref." >&2
        echo "- Commits must have verified signatures." >&2
        exit 1
    fi
done
`;

function hooksFolder(state: State): string {
  return join(state.root, ".hooks");
}

export function installHooks(state: State): void {
  mkdirSync(hooksFolder(state), { recursive: true });
  writeFileSync(join(hooksFolder(state), "pre-receive"), PRE_RECEIVE, { mode: 0o755 });
}

export async function answerGit(state: State, call: Call, response: ServerResponse): Promise<void> {
  const repo = GIT_PATH.exec(call.url.pathname)?.[1];
  if (!repo) {
    throw new Refusal(404, "Not Found");
  }
  const grant = authenticate(state, password(call));
  const renamed = state.renames[state.idOfFormer(repo) - 1]?.to;
  if (renamed) {
    throw new Refusal(301, "Moved", {}, { location: call.url.href.replace(repo, renamed) });
  }
  state.folderOf(repo);
  authorize(grant, repo, "contents", call.url.href.endsWith("git-receive-pack") ? "write" : "read");
  do {
    await setTimeout(state.settings.git_latency_ms || (state.settings.held === repo ? 10 : 0));
  } while (state.settings.held === repo);
  const env = {
    PROTECTED: state.settings.protected,
    SIGNERS: state.settings.signers,
    WORKFLOWS: String(allows(grant.permissions, "workflows", "write")),
  };
  const service = { root: state.root, path: call.url.pathname, hooks: hooksFolder(state), env };
  state.git_bytes.push(call.body.length + (await serveGit(service, call, response)));
}
