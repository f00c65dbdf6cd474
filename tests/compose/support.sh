# shellcheck shell=bash
# How the checks of `tests/run compose` reach the stack, and what they assert with.

# shellcheck source=tests/compose/engine.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/engine.sh"

scratch=/run/scratch
url=http://127.0.0.1:7420
token=''

# With the test's own .env and no override file, whatever the checkout holds.
compose() {
    docker compose --file "$root/docker-compose.yml" --env-file "$scratch/env" "$@"
}

up() {
    quietly compose "$@" up --wait --wait-timeout "$patience_s" --scale driver=3 \
        --scale scheduler=2 --scale github=2
}

# inside SERVICE COMMAND...
inside() {
    compose exec -T "$@" </dev/null
}

# inspect FILTER [SERVICE...] prints what a jq filter makes of each container, sorted, on one line.
# In the filter, `service` is the container's.
inspect() {
    compose --profile tls ps --all --quiet "${@:2}" | xargs docker inspect |
        jq -r "def service: .Config.Labels[\"com.docker.compose.service\"]; .[] | $1" | sort | xargs
}

# crash CONTAINER is unlike `docker kill`, which also turns the restart policy off.
crash() {
    local pid
    pid=$(docker inspect --format '{{.State.Pid}}' "$1")
    ((pid > 1)) || die "The container $1 is not running"
    kill -KILL "$pid"
}

distinct() {
    xargs -n 1 | sort -u | xargs
}

# expect WHAT ACTUAL EXPECTED
expect() {
    [[ $2 == "$3" ]] || die "$1 is \"$2\", but should be \"$3\""
}

# expect_has WHAT ACTUAL PART
expect_has() {
    [[ $2 == *"$3"* ]] || die "$2" "$1 lacks \"$3\""
}

# api PATH [CURL_OPTION...]
api() {
    curl --silent --show-error --fail-with-body --max-time "$patience_s" \
        --header "Authorization: Bearer $token" "${@:2}" "$url$1"
}

session_new() {
    api /v1/sessions --data '{}' | jq -er .id
}

# exec_start SESSION COMMAND prints the run's id.
exec_start() {
    api "/v1/sessions/$1/exec" --data "$(jq -n --arg command "$2" '{$command}')" | jq -er .run_id
}

# outcome RUN waits for it, and prints what its command printed, or else its error's code.
outcome() {
    api "/v1/runs/$1?wait=60" | jq -r '.error.code // (.result | .stdout + .stderr)'
}

# exec_run SESSION COMMAND
exec_run() {
    outcome "$(exec_start "$1" "$2")"
}

# in_volume NAME prints where the engine keeps it.
in_volume() {
    docker volume inspect --format '{{.Mountpoint}}' "outboard_$1"
}

# workspace_with FILE prints the workspace that holds it, as the engine's host sees that.
workspace_with() {
    local found
    found=$(compgen -G "$(in_volume driver)/driver/*/sandboxes/*/workspace/$1") && dirname "$found"
}

# driver_running TEXT prints the container in which some process has that in its arguments.
driver_running() {
    local container
    for container in $(compose ps --quiet driver); do
        if [[ $(docker top "$container" -o pid,args -ww) == *"$1"* ]]; then
            echo "$container"
            return
        fi
    done
    return 1
}
