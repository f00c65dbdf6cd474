#!/bin/bash
# search.sh names MAX_BYTES ROOT FILTER                   prints the paths that pass the filter
# search.sh content MAX_BYTES ROOT FILTER RG_OPTION...    prints what matches in those files
#
# An empty ROOT is the workspace. FILTER is a regular expression for paths, perhaps with a ! before
# it, or is empty. Exits with 44 if ROOT does not exist.
set -u
shopt -s nullglob
action=$1 max_bytes=$2 root=$3 filter=$4
shift 4

if [[ $root && ! -e $root ]]; then
    printf '%s does not exist\n' "$root" >&2
    exit 44
fi
[[ -d ${root:-.} ]] || filter=

RG=(rg --no-config --hidden --no-require-git --glob '!.git' --no-messages)
CONTENT=(--sort path --with-filename --line-number --no-heading --crlf --max-columns 400
    --max-columns-preview)

sorted() { LC_ALL=C sort -z "$@"; }
tracked() { git -c core.fsmonitor= ls-files -z --recurse-submodules 2>/dev/null; }

# unwalked FOLDER/ prints what git tracks there and ripgrep passes over: links, and ignored files.
unwalked() (
    cd -- "${1:-.}" 2>/dev/null || return
    LC_ALL=C comm -z -23 <(tracked | sorted -u) <("${RG[@]}" --files --null | sorted) |
        while IFS='' read -r -d '' path; do
            [[ ! -L $path || $action == names ]] && [[ -f $path || -L $path ]] &&
                printf '%s\0' "$1$path"
        done
)

all_unwalked() {
    local base=${root:+${root%/}/} repository
    unwalked "$base"
    # A workspace of several repositories has them in its folders.
    if [[ ! -e .git && ! -e $base.git ]]; then
        for repository in "$base"{*,*/*}/.git; do
            unwalked "${repository%.git}"
        done
    fi
}

files() {
    local options=(--regexp "${filter#!}")
    [[ $filter != !* ]] || options+=(--invert-match)
    { "${RG[@]}" --files --null -- ${root:+"$root"}; all_unwalked; } | sorted -u |
        rg --no-config --text --null-data "${options[@]}"
}

search_listed() { xargs -0r "${RG[@]}" "${CONTENT[@]}" "$@" --; }

if [[ $action == names ]]; then
    files | tr '\0' '\n'
elif [[ $filter ]]; then
    mapfile -d '' paths < <(files)
    if ((${#paths[@]})); then
        printf '%s\0' "${paths[@]}" | search_listed "$@"
    else
        echo "no file in ${root:-the workspace} matches the glob" >&2
    fi
else
    "${RG[@]}" "${CONTENT[@]}" "$@" -- ${root:+"$root"}
    all_unwalked | search_listed "$@"
fi | head -c "$max_bytes"
