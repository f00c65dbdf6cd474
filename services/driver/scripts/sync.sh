#!/bin/bash
# sync.sh FOLDER COMMIT REMOTE_BRANCH TREE PUBLISHED RESCUE_BRANCH [SHALLOW_COMMIT...] < BUNDLE
#
# Resets a checkout, whose files are TREE, to COMMIT. Unless the remote has them already, as the
# tree of PUBLISHED, they are first committed to RESCUE_BRANCH. Prints "rescued" if that exists.
set -eu
export GIT_CONFIG_GLOBAL=/dev/null
cd "./$1"
commit=$2 remote_branch=$3 tree=$4 published=$5 rescue=refs/heads/$6
shift 6

git() { command git -c core.hooksPath=/dev/null "$@"; }
tree_of() { git rev-parse --quiet --verify "$1^{tree}" || true; }

for boundary; do
    git cat-file -e "$boundary^" 2>/dev/null || echo "$boundary" >>.git/shallow
done
git bundle unbundle /dev/stdin >/dev/null

head=$(git rev-parse --quiet --verify HEAD || true)
if ! git show-ref --quiet --verify "$rescue" &&
    [[ $tree != "$(tree_of "$published")" && $tree != "$(tree_of "$commit")" ]]; then
    if [[ $tree != "$(tree_of HEAD)" ]]; then
        head=$(git commit-tree --no-gpg-sign -m "Save work before a sync" ${head:+-p "$head"} "$tree")
    fi
    git update-ref "$rescue" "$head"
fi
git update-ref "refs/remotes/origin/$remote_branch" "$commit" 2>/dev/null || true
rm -f .git/index.lock # the workspace lease is ours, so it is stale
git reset --quiet --hard "$commit"
if git show-ref --quiet --verify "$rescue"; then
    echo rescued
fi
