#!/bin/bash
# checkout.sh COMMIT BASE BRANCH [SHALLOW_COMMIT...] < BUNDLE
set -eu
commit=$1 base=$2 branch=$3
shift 3

find . -mindepth 1 -delete # whatever an attempt that was cut short has left
git init --quiet --initial-branch="$branch"
if (($#)); then
    printf '%s\n' "$@" >.git/shallow
fi
git bundle unbundle /dev/stdin >/dev/null
git update-ref "refs/remotes/origin/$base" "$commit"
git update-ref HEAD "$commit"
git branch "$base" "$commit" 2>/dev/null || true # a convenience, whose name may be taken
git reset --quiet --hard
