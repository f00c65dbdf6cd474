#!/bin/bash
# file.sh load PATH                                   prints the whole file
# file.sh start PATH BYTES                            prints no more of it than that
# file.sh lines PATH FIRST LAST LINE_BYTES ALL_BYTES  prints those lines, cut to those sizes
# file.sh folder PATH                                 fails unless it is a folder
#
# Exits with 44 if PATH does not exist.
set -eu
action=$1 path=$2

refuse() {
    printf '%s %s\n' "$path" "$1" >&2
    exit "${2-1}"
}

[[ -e $path ]] || refuse "does not exist" 44
if [[ $action == folder ]]; then
    [[ -d $path ]] || refuse "is not a folder"
    exit
fi
if [[ -d $path ]]; then
    # shellcheck disable=SC2012
    refuse "is a folder. Its first entries are: $(ls -Ap -- "$path" | head -n 30 | paste -sd ' ')"
fi
[[ -f $path ]] || refuse "is not a regular file"
[[ -r $path ]] || refuse "may not be read"

case $action in
load)
    exec cat <"$path"
    ;;
start)
    exec head -c "$3" <"$path"
    ;;
lines)
    tail -n "+$3" <"$path" | head -n "$(($4 - $3 + 1))" | cut -b "-$5" | head -c "$6"
    ;;
esac
