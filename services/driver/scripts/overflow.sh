#!/bin/bash
# overflow.sh PATH < TEXT: writes the file, and removes all but the latest of those beside it.
set -eu
path=$1
KEPT_MAX=32

mkdir -p "${path%/*}"
rm -f "$path"
cat >"$path"
cd "${path%/*}"
# shellcheck disable=SC2012
ls -t | tail -n "+$((KEPT_MAX + 1))" | xargs -r rm -f -- || true
