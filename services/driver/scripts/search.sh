#!/bin/bash
# search.sh content MAX_BYTES REGEX [PATH]  prints the lines that match
# search.sh names MAX_BYTES REGEX [PATH]    prints the paths that match
set -u
action=$1 max_bytes=$2 regex=$3
shift 3

if (($#)) && [[ ! -e $1 ]]; then
    printf '%s does not exist\n' "$1" >&2
    exit 1
fi

search() {
    rg --no-config --hidden --no-require-git --glob '!.git' --sort path --no-messages "$@"
}

case $action in
content)
    search --with-filename --line-number --no-heading --crlf --max-columns 400 \
        --max-columns-preview --regexp "$regex" -- "$@"
    ;;
names)
    search --files -- "$@" | rg --no-config --text --regexp "$regex"
    ;;
esac | head -c "$max_bytes"
