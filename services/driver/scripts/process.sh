#!/bin/bash
# process.sh start ID < COMMAND   prints its pid
# process.sh list                 prints six fields for each, oldest first, each ending in a NUL
# process.sh log ID BYTES         prints the end of its log
# process.sh stop ID              ends it and all that it started, and prints its fields
#
# Its members are known by a variable that they inherit. Exits with 44 if there is no such process.
set -eu
shopt -s nullglob
commands_path=$PATH
PATH=/usr/local/bin:/usr/bin:/bin
action=$1 id=${2-}
root=/tmp/outboard-processes
folder=$root/$id

RUNNING_MAX=32
KEPT_MAX=64
LOG_PART_BYTES=$((2 * 1024 * 1024))
COMMAND_SHOWN_BYTES=1024
GRACE_TENTHS=50

# One counts as running until its log is complete.
running_ids() {
    grep -zhsE '^OUTBOARD_PROCESS(_LOG)?=' /proc/[0-9]*/environ | cut -zd= -f2 | sort -zu |
        tr '\0' '\n'
}

ids_by_age() {
    local path at
    for path in "$root"/*/started; do
        read -r at <"$path" || true
        path=${path%/started}
        echo "$at ${path##*/}"
    done | sort -n | cut -d ' ' -f 2
}

describe() {
    local at=$root/$1 status=stopped code='' pid='' started='' command=''
    if [[ $running == *"$1"* ]]; then
        status=running
    elif [[ ! -e $at/stopped && -s $at/exit_code ]]; then
        status=exited
        read -r code <"$at/exit_code"
    fi
    { read -r pid <"$at/pid" && read -r started <"$at/started"; } 2>/dev/null || true
    LC_ALL=C IFS='' read -r -d '' -n "$COMMAND_SHOWN_BYTES" command <"$at/command" || true
    printf '%s\0' "$1" "$status" "$code" "$pid" "$started" "$command"
}

start() {
    local old
    running=$(running_ids)
    if (($(wc -w <<<"$running") >= RUNNING_MAX)); then
        echo "$RUNNING_MAX background processes are running already; stop one first" >&2
        exit 1
    fi
    for old in $(ids_by_age | head -n "-$((KEPT_MAX - 1))"); do
        [[ $running == *"$old"* ]] || rm -rf "${root:?}/$old"
    done
    mkdir -p "$folder"
    cat >"$folder/command"
    : >"$folder/log"
    # shellcheck disable=SC2016
    OUTBOARD_PROCESS=$id setsid /bin/bash -c \
        'PATH=$2 /bin/bash "$1/command"; echo $? >"$1/exit_code"' \
        background "$folder" "$commands_path" </dev/null > >(keep_log) 2>&1 &
    echo $! | tee "$folder/pid"
    date +%s%3N >"$folder/started"
    # Until they have called exec, neither could be told from any other process.
    while [[ ! -e $folder/exit_code && -e /proc/$! ]] &&
        ! grep -qzsx "OUTBOARD_PROCESS=$id" "/proc/$!/environ"; do
        sleep 0.01
    done
}

keep_log() {
    cd "$folder"
    SHELL=/bin/sh OUTBOARD_PROCESS_LOG=$id exec setsid split -b "$LOG_PART_BYTES" \
        --filter='mv -f log log.1; exec cat >log' >/dev/null 2>&1
}

# Sets `members`. A child that has cleared its environment is known by its parent or its session.
declare -A members=() sessions=()
find_members() {
    local path pid line state parent session count=-1
    members=()
    while read -r path; do
        members[${path//[^0-9]/}]=1
    done < <(grep -lzsx "OUTBOARD_PROCESS=$id" /proc/[0-9]*/environ)
    while ((count != ${#members[@]} + ${#sessions[@]})); do
        count=$((${#members[@]} + ${#sessions[@]}))
        for path in /proc/[0-9]*/stat; do
            { read -r line <"$path"; } 2>/dev/null || continue
            pid=${line%% *}
            read -r state parent _ session _ <<<"${line##*) }"
            if [[ $state != Z &&
                ${members[$pid]-}${members[$parent]-}${sessions[$session]-} ]]; then
                members[$pid]=1 sessions[$session]=1
            fi
        done
    done
}

stop() {
    local round
    find_members
    ((${#members[@]} == 0)) || : >"$folder/stopped" || true
    kill -TERM "${!members[@]}" 2>/dev/null || true
    for ((round = 0; round < 2 * GRACE_TENTHS; round++)); do
        find_members
        running=$(running_ids)
        ((${#members[@]})) || [[ $running == *"$id"* ]] || break
        ((round < GRACE_TENTHS)) || kill -KILL "${!members[@]}" 2>/dev/null || true
        sleep 0.1
    done
    describe "$id"
}

if [[ $action != start && $action != list && ! -e $folder/started ]]; then
    echo "there is no process $id" >&2
    exit 44
fi
case $action in
start) start ;;
list)
    running=$(running_ids)
    for id in $(ids_by_age); do
        describe "$id"
    done
    ;;
log) cat "$folder/log.1" "$folder/log" 2>/dev/null | tail -c "$3" ;;
stop) stop ;;
esac
