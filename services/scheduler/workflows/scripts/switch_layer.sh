#!/bin/bash
# switch_layer.sh FOLDER BRANCH START BASE BASE_COMMIT FORMER
#     Unless START is empty, it puts the checkout on BRANCH at that commit. Unless BASE_COMMIT is
#     empty, it then merges that, where the branch was based on FORMER until now. It prints a line
#     for each of the two, and then any conflicts. It can be cut short and run again.
set -eu
export GIT_CONFIG_GLOBAL=/dev/null
cd "./$1"
branch=$2 start=$3 base=$4 commit=$5 former=$6

git() { command git -c core.hooksPath=/dev/null "$@"; }
descends() { git merge-base --is-ancestor "$2" "$1" 2>/dev/null; }
conflicts() { git -c core.quotePath=false diff --name-only --diff-filter=U; }

# Edits belong to the layer that they were made on, unless the new one begins from there.
has_edits_to_leave() {
    [[ $(git rev-parse HEAD) != "$start" && -n $(git status --porcelain --ignore-submodules) ]]
}

switch() {
    [[ -z $start ]] || git config "branch.$branch.outboardLayer" true
    if [[ -z $start || $(git symbolic-ref --quiet HEAD) == "refs/heads/$branch" ]]; then
        echo stayed
    elif ! has_edits_to_leave && git checkout --quiet -B "$branch" "$start"; then
        echo switched
    else
        git reset --quiet # Files with conflicts cannot be stashed.
        git stash --quiet --include-untracked
        git checkout --quiet -B "$branch" "$start"
        echo stashed
    fi
}

merge() {
    local theirs=$commit message="Merge remote-tracking branch 'origin/$base'"
    if [[ -z $commit || -d .git/rebase-merge || -d .git/rebase-apply ]]; then
        echo deferred
        return
    fi
    # After a squash or a rebase, the base has the lower layer's changes and lacks its commits. A
    # stand-in that has both makes git merge only what is new since then.
    if descends HEAD "$former" && ! descends "$commit" "$former"; then
        theirs=$(git commit-tree --no-gpg-sign -m "$message" -p "$commit" -p "$former" "$commit^{tree}")
    elif descends HEAD "$commit"; then
        echo unchanged
        return
    fi
    if [[ ! -f .git/MERGE_HEAD ]]; then
        git merge --quiet --no-commit --no-ff "$theirs" >&2 || true
        [[ ! -f .git/MERGE_HEAD ]] || echo "$commit" >.git/MERGE_HEAD
    fi
    # Git has refused because of edits that are in the way, or the agent has a merge under way.
    if [[ $(cat .git/MERGE_HEAD 2>/dev/null) != "$commit" ]]; then
        echo deferred
        return
    fi
    echo "$message" >.git/MERGE_MSG
    if [[ -n $(conflicts) ]]; then
        echo merged
        conflicts
    elif descends HEAD "$commit" && git diff --quiet --cached; then
        git merge --quit
        echo unchanged
    else
        git commit --quiet --no-gpg-sign --no-edit >&2
        echo merged
    fi
}

switch
merge
