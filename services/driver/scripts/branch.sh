#!/bin/bash
# branch.sh BRANCH PREFIX FOLDER: if another session's branch is checked out, gives it this name.
set -eu
export GIT_CONFIG_GLOBAL=/dev/null
cd "./$3" 2>/dev/null || exit 0

current=$(git symbolic-ref --quiet --short HEAD 2>/dev/null || true)
if [[ $current == "$2"* && $current != "$1" ]]; then
    git -c core.hooksPath=/dev/null branch -M "$1" || true # the name is only a convenience
fi
