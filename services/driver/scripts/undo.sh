#!/bin/bash
# undo.sh note FOLDER BASE ID TREE          keeps TREE under ID, unless that has one; prints that one
# undo.sh keep FOLDER BASE BEFORE NOW REF   commits the difference to REF, and prints its first paths
# undo.sh revert FOLDER BASE BEFORE NOW     takes the files, which are NOW, a step back to BEFORE
#
# BASE is empty for a workspace that started empty. The index and branches are left untouched.
set -euo pipefail
action=$1 prefix=${2:+$2/} base=$3
shift 3
cd "./$prefix"
export GIT_CONFIG_GLOBAL=/dev/null GIT_WORK_TREE=$PWD GIT_DIR=$PWD/.git
[[ -n $base ]] || GIT_DIR=$HOME/.outboard.git

paths() { git -c core.quotePath=false diff-tree -r --name-only --ignore-submodules "$@"; }

case $action in
note)
    note=$GIT_DIR/outboard-undo
    if ! read -r id tree 2>/dev/null <"$note" || [[ $id != "$1" ]]; then
        tree=$2
        echo "$1 $tree" >"$note"
    fi
    echo "$tree"
    ;;
keep)
    before=$(git commit-tree --no-gpg-sign -m "Before the check" "$1")
    after=$(git commit-tree --no-gpg-sign -m "During the check" -p "$before" "$2")
    git -c core.hooksPath=/dev/null update-ref --create-reflog "$3" "$after"
    count=0
    paths "$1" "$2" | while IFS= read -r path; do
        ((++count > 20)) || printf '%s\n' "$prefix$path"
    done
    ;;
revert)
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    export GIT_INDEX_FILE=$scratch/index
    # A file only seems new if a .gitignore has lost its line, so nothing is removed until the
    # changed files are back.
    paths -z --diff-filter=a "$1" "$2" >"$scratch/changed"
    if [[ -s $scratch/changed ]]; then
        git read-tree "$1"
        git checkout-index --force -z --stdin <"$scratch/changed"
    else
        paths -z "$1" "$2" >"$scratch/added"
        xargs -0r dirname -z -- <"$scratch/added" | sort -zu | xargs -0r chmod -f u+w -- || true
        xargs -0r rm -f -- <"$scratch/added"
    fi
    ;;
esac
