#!/bin/bash
# process.sh start ID < COMMAND   prints its pid
# process.sh list                 prints six fields for each, oldest first, each ending in a NUL
# process.sh log ID BYTES         prints the end of its log
# process.sh stop ID              ends it and all that it started, and prints its fields
#
# Exits with 44 if there is no such process.
#
# Its members are marked by their limit on file locks, which Linux does not enforce. Unlike a
# variable or a session, that is inherited whatever a child does, and anyone may read it. The mark
# is the time of the start in microseconds, and then 0, or 1 for the writer of the log.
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

# Sets `marked` to the pids that have each mark, zombies apart.
declare -A marked
find_marked() {
    local path mark stat
    marked=()
    while read -r path _ _ _ mark _; do
        path=${path%/limits*}
        if { read -r stat <"$path/stat"; } 2>/dev/null && [[ ${stat##*) } != Z* ]]; then
            marked[$mark]+=" ${path#/proc/}"
        fi
    done < <(grep -sHE '^Max file locks +[^ ]+ +[0-9]' /proc/[0-9]*/limits)
}

# Prints "STARTED ID" for each, oldest first.
records() {
    local path started
    for path in "$root"/*/started; do
        read -r started <"$path" || continue
        path=${path%/started}
        echo "$started ${path##*/}"
    done | sort -n
}

# is_running STARTED. One counts as running until its log is complete.
is_running() {
    [[ ${marked[${1}0]-}${marked[${1}1]-} ]]
}

# describe STARTED ID
describe() {
    local at=$root/$2 status=stopped code='' pid='' command=''
    if is_running "$1"; then
        status=running
    elif [[ ! -e $at/stopped && -s $at/exit_code ]]; then
        status=exited
        read -r code <"$at/exit_code"
    fi
    read -r pid <"$at/pid" || true
    LC_ALL=C IFS='' read -r -d '' -n "$COMMAND_SHOWN_BYTES" command <"$at/command" || true
    printf '%s\0' "$2" "$status" "$code" "$pid" "${1%???}" "$command"
}

make_room() {
    local started other running=0 kept=0
    find_marked
    while read -r started other; do
        if is_running "$started"; then
            running=$((running + 1))
        elif ((++kept >= KEPT_MAX)); then
            rm -rf "${root:?}/$other"
        fi
    done < <(records | tac)
    if ((running >= RUNNING_MAX)); then
        echo "$RUNNING_MAX background processes are running already; stop one first" >&2
        exit 1
    fi
}

keep_log() {
    cd "$folder"
    SHELL=/bin/sh exec setsid split -b "$LOG_PART_BYTES" --filter='mv -f log log.1; exec cat >log'
}

start() {
    local started
    make_room
    mkdir -p "$folder"
    cat >"$folder/command"
    : >"$folder/log"
    started=$(date +%s%6N)
    echo "$started" >"$folder/started"
    ulimit -x "${started}1"
    exec 3> >(keep_log >/dev/null 2>&1)
    ulimit -x "${started}0"
    # shellcheck disable=SC2016
    setsid /bin/bash -c 'PATH=$2 /bin/bash "$1/command"; echo $? >"$1/exit_code"' \
        background "$folder" "$commands_path" </dev/null >&3 2>&3 3>&- &
    echo $!
    echo $! >"$folder/pid"
}

stop() {
    local started round members
    read -r started <"$folder/started"
    for ((round = 0; round < 2 * GRACE_TENTHS; round++)); do
        find_marked
        is_running "$started" || break
        read -ra members <<<"${marked[${started}0]-}"
        if ((round == 0)); then
            touch "$folder/stopped" || true
            kill -TERM "${members[@]}" 2>/dev/null || true
        elif ((round >= GRACE_TENTHS)); then
            kill -KILL "${members[@]}" 2>/dev/null || true
        fi
        sleep 0.1
    done
    describe "$started" "$id"
}

if [[ $action != start && $action != list && ! -s $folder/started ]]; then
    echo "there is no process $id" >&2
    exit 44
fi
case $action in
start) start ;;
list)
    find_marked
    records | while read -r started id; do
        describe "$started" "$id"
    done
    ;;
log) cat "$folder/log.1" "$folder/log" 2>/dev/null | tail -c "$3" ;;
stop) stop ;;
esac
