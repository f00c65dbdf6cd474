#!/bin/bash
# skill_files.sh FOLDER < FILES: replaces FOLDER. Each file is "MODE SIZE PATH", a NUL and its bytes.
set -eu
folder=$1

# Made aside, since two agents may load one skill at once.
mkdir -p "${folder%/*}"
fresh=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$fresh" "$fresh.old"' EXIT
while IFS=' ' read -r -d '' mode size path; do
    path=$fresh/$path
    [[ -d ${path%/*} ]] || mkdir -p "${path%/*}"
    head -c "$size" >"$path"
    [[ $mode == plain ]] || chmod +x "$path"
done
mv -T "$folder" "$fresh.old" 2>/dev/null || true
mv -T "$fresh" "$folder" || [[ -d $folder ]]
