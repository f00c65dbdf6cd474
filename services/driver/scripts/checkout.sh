#!/bin/bash
# checkout.sh FOLDER HELD COMMIT BRANCH BASE_COMMIT BASE [SHALLOW_COMMIT...] < BUNDLE
#
# HELD is empty, or the commit that a prebuild has checked out. If that is COMMIT, there is no
# bundle, and no file is looked at.
set -eu
export GIT_CONFIG_GLOBAL=/dev/null
folder=./$1 held=$2 commit=$3 branch=$4 base_commit=$5 base=$6
shift 6
mkdir -p "$folder"
cd "$folder"

if [[ -z $held ]]; then
    find . -mindepth 1 -delete # whatever an attempt that was cut short has left
    git init --quiet --initial-branch="$branch"
fi
if [[ $held != "$commit" ]]; then
    if (($#)); then
        printf '%s\n' "$@" >>.git/shallow
    fi
    git bundle unbundle /dev/stdin >/dev/null
fi

git() { command git -c core.hooksPath=/dev/null "$@"; }
git update-ref "refs/remotes/origin/$base" "$base_commit"
[[ -z $held ]] || git branch -M "$branch"
git update-ref HEAD "$commit"
git update-ref "refs/heads/$base" "$base_commit" 2>/dev/null || true # its name may be taken
if [[ $held != "$commit" ]]; then
    # A prebuild's files are as its index says, though they have new inodes.
    git -c core.checkStat=minimal -c core.trustctime=false reset --quiet --hard
fi
# So that `git submodule` knows it, if it is one.
[[ $folder == ./ ]] || git -C .. submodule --quiet init -- "${folder##*/}" 2>/dev/null || true
