#!/bin/bash
# commit.sh TREE UNIX_TIME FOLDER < MESSAGE: commits the tree unless HEAD has it, and prints HEAD.
set -eu
export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_DATE="@$2 +0000" GIT_COMMITTER_DATE="@$2 +0000"
cd "./$3"

head=$(git rev-parse --quiet --verify HEAD || true) # none on an orphan branch
merge_head=$(git rev-parse --quiet --verify MERGE_HEAD || true)
if [[ -z $head || -n $merge_head || $(git rev-parse "$head^{tree}") != "$1" ]]; then
    git update-ref -m commit HEAD \
        "$(git commit-tree --no-gpg-sign ${head:+-p "$head"} ${merge_head:+-p "$merge_head"} "$1")"
    rm -f .git/MERGE_HEAD
    git reset --quiet || true # a stale index.lock must not keep the work from being published
fi
git rev-parse HEAD
