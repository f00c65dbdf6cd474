#!/bin/bash
# check_image.sh: fails unless this system has what Outboard's own tools need.
PATH=/usr/local/bin:/usr/bin:/bin
missing=()
for program in git rg cat chmod cp find grep head ls mkdir mktemp mv rm sed setsid tr xargs; do
    command -v "$program" >/dev/null || missing+=("$program")
done
if ((${#missing[@]})); then
    echo "the image lacks these in $PATH: ${missing[*]}" >&2
    exit 1
fi
git --version && rg --version >/dev/null
