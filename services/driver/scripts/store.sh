#!/bin/bash
# store.sh CHANGE... < CONTENTS
#
# Makes all these changes, or none if one of them is seen to be impossible. Each is three words:
#   store PATH BYTES   gives the file the next BYTES of the input
#   move FROM TO       fails if TO exists
#   remove PATH ''
set -eu
# Each of these is a command, with its two arguments, that takes back part of the preparation.
undoing=()
stored=()

refuse() {
    local i
    for ((i = ${#undoing[@]} - 3; i >= 0; i -= 3)); do
        "${undoing[@]:i:3}" || true
    done
    printf '%s\n' "$1" >&2
    exit 1
}

move_back() { mv -T -- "$2" "$1"; }
shrink() { truncate -s "$2" -- "$1"; }
discard() { rm -f -- "$1"; }

refuse_writing() {
    [[ -w . ]] || refuse "$1 cannot be written; the workspace is read-only"
    refuse "$1 cannot be written; only the workspace, ~ and /tmp can"
}

check_is_file() {
    [[ ! -d $1 ]] || refuse "$1 is a folder"
    [[ ! -e $1 || -f $1 ]] || refuse "$1 is not a regular file"
}

check_removable() {
    [[ -L $1 ]] || check_is_file "$1"
    [[ -L $1 || -e $1 ]] || refuse "$1 does not exist"
    [[ $1 != ?*/* && -w . || -w ${1%/*} ]] || refuse_writing "$1"
}

make_folder() {
    [[ $1 != ?*/* || -d ${1%/*} ]] || mkdir -p -- "${1%/*}" 2>/dev/null || refuse_writing "$1"
}

prepare_move() {
    check_removable "$1"
    [[ ! -L $2 && ! -e $2 ]] || refuse "$1 cannot be moved to $2, which exists"
    make_folder "$2"
    mv -T -- "$1" "$2" 2>/dev/null || refuse_writing "$2"
    undoing+=(move_back "$1" "$2")
}

# Grows the file to its new size first, so that a full disk does not cost it what it holds.
prepare_store() {
    local size=0 other
    check_is_file "$1"
    for other in "${stored[@]}"; do
        [[ ! $1 -ef $other ]] || refuse "$1 and $other are the same file"
    done
    stored+=("$1")
    make_folder "$1"
    [[ -L $1 || -e $1 ]] || undoing+=(discard "$1" '')
    { : >>"$1"; } 2>/dev/null || refuse_writing "$1"
    [[ -s $1 || $3 == several ]] || return 0
    [[ ! -s $1 ]] || size=$(stat -Lc %s -- "$1")
    if (($2 > size)); then
        undoing+=(shrink "$1" "$size")
        head -c "$(($2 - size))" /dev/zero >>"$1" ||
            refuse "$1 has no room to grow to $2 bytes; the file is unchanged"
    fi
}

changes=("$@")
count=one
(($# == 3)) || count=several
for ((; $#; )); do
    case $1 in
    store) prepare_store "$2" "$3" "$count" ;;
    move) prepare_move "$2" "$3" ;;
    remove) check_removable "$2" ;;
    esac
    shift 3
done

# Files are written in place, so that they keep their modes and their links.
undoing=()
set -- "${changes[@]}"
for ((; $#; )); do
    case $1 in
    store)
        head -c "$3" >"$2" || refuse "$2 could not be written in full; the file is now incomplete"
        ;;
    remove) rm -- "$2" ;;
    esac
    shift 3
done
