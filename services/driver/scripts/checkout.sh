#!/bin/bash
# checkout.sh COMMIT BRANCH BASE_COMMIT BASE [SHALLOW_COMMIT...] < BUNDLE
set -eu
commit=$1 branch=$2 base_commit=$3 base=$4
shift 4

find . -mindepth 1 -delete # whatever an attempt that was cut short has left
git init --quiet --initial-branch="$branch"
if (($#)); then
    printf '%s\n' "$@" >.git/shallow
fi
git bundle unbundle /dev/stdin >/dev/null
git update-ref "refs/remotes/origin/$base" "$base_commit"
git update-ref HEAD "$commit"
git branch "$base" "$base_commit" 2>/dev/null || true # a convenience, whose name may be taken
git reset --quiet --hard
