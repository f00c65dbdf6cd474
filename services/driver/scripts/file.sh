#!/bin/bash
# file.sh load PATH                                   prints the whole file
# file.sh start PATH BYTES                            prints no more of it than that
# file.sh lines PATH FIRST LAST LINE_BYTES ALL_BYTES  prints those lines, cut to those sizes
# file.sh store PATH BYTES < CONTENT
set -eu
action=$1 path=$2

refuse() {
    printf '%s %s\n' "$path" "$1" >&2
    exit 1
}

# Grows the file to that size first, so that a full disk does not cost it what it holds.
try_room() {
    local size
    size=$(stat -Lc %s -- "$path")
    if (($1 > size)) && ! head -c "$(($1 - size))" /dev/zero >>"$path"; then
        truncate -s "$size" -- "$path"
        refuse "has no room to grow to $1 bytes; the file is unchanged"
    fi
}

[[ ! -d $path ]] || refuse "is a folder"
[[ ! -e $path || -f $path ]] || refuse "is not a regular file"
if [[ $action != store ]]; then
    [[ -e $path ]] || refuse "does not exist"
    [[ -r $path ]] || refuse "may not be read"
fi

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
store)
    [[ $path != ?*/* || -d ${path%/*} ]] || mkdir -p -- "${path%/*}"
    # In place, so that the file keeps its mode and its links.
    if ! { : >>"$path"; } 2>/dev/null; then
        [[ -w . ]] || refuse "cannot be written; the workspace is read-only"
        refuse "cannot be written; only the workspace, ~ and /tmp can"
    fi
    [[ ! -s $path ]] || try_room "$3"
    cat >"$path" || refuse "could not be written in full; the file is now incomplete"
    ;;
esac
