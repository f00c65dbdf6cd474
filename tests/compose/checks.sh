# shellcheck shell=bash
# The checks of `tests/run compose`. They share one stack, and run in the order in which they stand.

# shellcheck source=tests/compose/support.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/support.sh"

trial_needs_no_configuration() {
    local shown part
    quietly compose up --wait --wait-timeout "$patience_s"
    shown=$(inside gateway outboard demo 2>&1) || die "$shown"
    for part in SCRIPTED '+++ b/slugify.sh' 'Pushed agent/' 'tests pass'; do
        expect_has "The demo" "$shown" "$part"
    done
    expect "The count of valid keys" "$(inside postgres psql -Atc \
        'SELECT count(*) FROM api_keys WHERE revoked_at IS NULL')" 0
    token=$(inside gateway outboard keys create)
    expect "The count of sessions" "$(api /v1/sessions | jq '.sessions | length')" 1
    expect_has "The web app's page" "$(api /)" /assets/app.js
    expect_has "Its script" "$(api /assets/app.js)" /v1/inbox
    expect_has "The link" "$(inside gateway outboard login)" "$url/v1/auth/link?token="
}

an_operator_needs_no_password() {
    expect_has "The dump" "$(inside postgres pg_dump)" 'COPY public.events'
    expect "The driver's check" "$(inside driver outboard-driver --check | jq .ok | distinct)" true
    expect "The policy" "$(inside redis redis-cli CONFIG GET maxmemory-policy | xargs)" \
        'maxmemory-policy noeviction'
    expect_has "A stranger's answer" "$(inside redis /usr/bin/redis-cli PING)" NOAUTH
}

it_scales() {
    # No check calls a model or a forge, and these addresses lead nowhere.
    cat >>"$scratch/env" <<ENV
ANTHROPIC_API_KEY=canary-anthropic
ANTHROPIC_BASE_URL=http://127.0.0.1:1
GITHUB_TOKEN=canary-github
GITHUB_SERVER_URL=http://127.0.0.1:1
ENV
    up
    expect "What is healthy" "$(inspect 'select(.State.Health.Status == "healthy") | service')" \
        'driver driver driver gateway github github postgres redis scheduler scheduler'
    wait_until has_workers 8
    expect "The drivers' folders" "$(inside driver ls /data/driver | xargs)" '1 2 3'
    quietly inside gateway outboard demo
    expect "The count of pushed branches" \
        "$(inside github git -C /demo/slugify branch --list 'agent/*' | wc -l)" 2
}

has_workers() {
    (($(inside redis redis-cli KEYS 'outboard:worker:*' | grep -c .) == $1))
}

# Prints the secrets that are in a container's settings, or in any file of its volumes.
secrets_of() {
    local name value mounts
    mapfile -t mounts < <(docker inspect "$1" | jq -r '.[].Mounts[].Source | select(. != "")')
    for name in anthropic github encryption-key postgres-password redis-password \
        redis-operator-password tunnel-key driver-key github-key; do
        value=$(cat "$(in_volume keys)/$name" 2>/dev/null || echo "canary-$name")
        if [[ $(docker inspect "$1") == *"$value"* ]] || grep -rqF "$value" "${mounts[@]}"; then
            echo "$name"
        fi
        [[ $(docker logs "$1" 2>&1) != *"$value"* ]] || echo "$name-in-its-log"
    done
}

each_container_holds_only_its_own_secrets() {
    local service container
    local -A own=(
        [gateway]='encryption-key postgres-password redis-password tunnel-key'
        [scheduler]='anthropic encryption-key postgres-password redis-password driver-key github-key'
        [driver]='redis-password tunnel-key driver-key'
        [github]='github redis-password github-key'
        [postgres]='postgres-password'
        [redis]='redis-operator-password'
        [init]='encryption-key postgres-password redis-password redis-operator-password tunnel-key'
    )
    own[init]+=' driver-key github-key'
    for service in "${!own[@]}"; do
        for container in $(compose ps --all --quiet "$service"); do
            expect "What $service holds" "$(secrets_of "$container" | xargs)" "${own[$service]}"
        done
    done
}

containers_are_confined() {
    expect "What is published" \
        "$(inspect 'service + "@" + (.HostConfig.PortBindings[]?[] | .HostIp + ":" + .HostPort)')" \
        gateway@127.0.0.1:7420
    expect "Whether any is root, mounts the host's files, is privileged or has no init" \
        "$(inspect '.Config.User != "outboard" or any(.Mounts[]; .Type == "bind")
            or (.HostConfig | .Privileged or .CapAdd or .Init != true)' | distinct)" false
    expect "What is on Postgres's network" \
        "$(inspect 'select(.NetworkSettings.Networks.outboard_database) | service')" \
        'gateway postgres scheduler scheduler'
    expect "Postgres's networks" "$(inspect '.NetworkSettings.Networks | keys[]' postgres)" \
        outboard_database
}

previews_and_terminals_reach_a_driver_in_another_container() {
    local session link
    expect_has "The gateway's metrics" "$(api /metrics)" 'outboard_tunnels 3'
    session=$(session_new)
    quietly api "/v1/sessions/$session/files/content?path=index.html" --request PUT --data hello
    quietly api "/v1/sessions/$session/processes" --data '{"command": "python -m http.server"}'
    link=$(api "/v1/sessions/$session/previews" --data '{"port": 8000}' | jq -er .link)
    wait_until curl --fail --location --cookie '' "$link"
    expect "The page" "$(curl -sSL --cookie '' "$link")" hello
    expect_has "The terminal" "$(echo 'cat index.html; exit' |
        compose exec -T gateway outboard shell "$session")" hello
}

sandboxes_have_toolchains_and_no_secrets() {
    expect "What the sandbox printed" "$(exec_run "$(session_new)" '
        echo "int main(void) { return 7; }" >a.c && cc a.c && ./a.out; echo $?
        python -c "print(8)"; node -p "8 + 1"; rg -c main a.c
        { git --version && npm --version && pip --version && micromamba --version && tree; } \
            >/dev/null && echo found
        ls -d /secrets /data /blobs 2>/dev/null; env | grep -i redis' | xargs)" '7 8 9 1 found'
}

a_killed_driver_loses_no_file_and_repeats_no_command() {
    local session run container
    session=$(session_new)
    run=$(exec_start "$session" 'echo once >>killed; sleep 1001')
    wait_until driver_running 'sleep 1001'
    wait_until workspace_with killed
    container=$(driver_running 'sleep 1001')
    crash "$container"
    expect "The command's outcome" "$(outcome "$run")" interrupted
    expect "The file" "$(exec_run "$session" 'cat killed')" once
    expect "The count of restarts" "$(docker inspect --format '{{.RestartCount}}' "$container")" 1
    expect "The drivers' folders" "$(inside driver ls /data/driver | xargs)" '1 2 3'
}

killed_stores_come_back() {
    local session
    session=$(session_new)
    expect "What the sandbox printed" "$(exec_run "$session" 'echo kept | tee stores')" kept
    crash "$(compose ps --quiet postgres)"
    crash "$(compose ps --quiet redis)"
    wait_until stores_have_restarted
    wait_until api /readyz
    expect "The file" "$(exec_run "$session" 'cat stores')" kept
}

stores_have_restarted() {
    [[ $(inspect '.RestartCount, .State.Health.Status' postgres redis) == '1 1 healthy healthy' ]]
}

a_driver_finishes_its_command_on_sigterm() {
    local run workspace container
    run=$(exec_start "$(session_new)" \
        'touch draining; sh -c "until [ -e go ]; do sleep 0.02; done"; ls go')
    wait_until driver_running 'until [ -e go ]'
    workspace=$(workspace_with draining)
    container=$(driver_running 'until [ -e go ]')
    docker kill --signal TERM "$container" >/dev/null
    touch "$workspace/go"
    expect "The command's outcome" "$(outcome "$run")" go
    expect "The driver's exit status" "$(docker wait "$container")" 0
    up
}

# Compose kills what outlasts its grace period, and the exit status would show that.
a_busy_stack_stops_in_time_and_keeps_its_data() {
    local session run before watcher began
    session=$(session_new)
    run=$(exec_start "$session" 'echo once >>stopped; sleep 1002')
    api "/v1/sessions/$session/events" --no-buffer >"$scratch/stream" 2>&1 &
    watcher=$!
    wait_until grep -q exec.requested "$scratch/stream"
    wait_until workspace_with stopped
    before=$(api /v1/sessions | jq -c '[.sessions[].id]')
    began=$SECONDS
    quietly compose stop
    say "Stopped in $((SECONDS - began)) s"
    wait "$watcher" || true
    expect "Every exit status" "$(inspect .State.ExitCode | distinct)" 0
    # Docker 20.10 can miscount a network's members, and refuse to remove it until restarted.
    engine_stop
    engine_start
    quietly compose down
    up
    expect "The sessions" "$(api /v1/sessions | jq -c '[.sessions[].id]')" "$before"
    expect "The command's outcome" "$(outcome "$run")" interrupted
    expect "The file" "$(exec_run "$session" 'cat stopped')" once
}

an_override_adds_local_repositories_and_an_app_key() {
    local shown
    install -D -m 644 -t "$scratch/src/project" "$root"/services/cli/sample/*
    git -C "$scratch/src/project" init --quiet --initial-branch=main
    git -C "$scratch/src/project" add .
    git -C "$scratch/src/project" -c user.name=Test -c user.email=test@localhost commit -qm First
    openssl genrsa -out "$scratch/app.pem" 2048
    printf 'GITHUB_APP_ID=1\nGITHUB_APP_PRIVATE_KEY="%s"\n' "$(<"$scratch/app.pem")" \
        >>"$scratch/env"
    cat >"$scratch/override.yml" <<YAML
services:
  gateway: {volumes: ["$scratch/src:/repos:ro"]}
  github: {volumes: ["$scratch/src:/repos:ro"]}
YAML
    up --file "$scratch/override.yml"
    expect "The App's key" "$(inside github printenv GITHUB_APP_PRIVATE_KEY)" \
        "$(<"$scratch/app.pem")"
    shown=$(inside gateway outboard run --repo /repos/project --model scripted/demo Fix it 2>&1) ||
        die "$shown"
    expect_has "The patch" "$(inside gateway outboard diff \
        "$(grep -om 1 'ses_\w*' <<<"$shown")")" '+++ b/slugify.sh'
}

the_proxy_streams_events() {
    local url=https://localhost:7443 session run watcher
    local -x CURL_CA_BUNDLE=$scratch/root.crt
    up --profile tls
    wait_until compose cp proxy:/data/caddy/pki/authorities/local/root.crt "$CURL_CA_BUNDLE"
    wait_until api /readyz
    expect "The status of /metrics" "$(curl -sw '%{http_code}' "$url/metrics")" 404
    session=$(session_new)
    api "/v1/sessions/$session/events" --no-buffer --compressed >"$scratch/proxied" 2>&1 &
    watcher=$!
    run=$(exec_start "$session" \
        'touch proxied; until [ -e go ]; do expr 41 + 1; sleep 1; done')
    # The command cannot end before its output has come through.
    wait_until grep -q 'exec.output.*"42' "$scratch/proxied"
    touch "$(workspace_with proxied)/go"
    wait_until grep -q "run.finished.*$run\|$run.*run.finished" "$scratch/proxied"
    quietly compose stop gateway
    wait "$watcher" || true
}

# An echo server takes the gateway's name.
the_proxy_carries_websockets() {
    local line head='' frame
    docker run --detach --name echo --init --network outboard_default --network-alias gateway \
        outboard-driver node --input-type=module -e "$(<"$root/tests/compose/echo.ts")" >/dev/null
    wait_until curl --fail --cacert "$scratch/root.crt" https://localhost:7443
    coproc TLS {
        openssl s_client -quiet -servername localhost 127.0.0.1:7443 2>/dev/null
    }
    printf '%s\r\n' 'GET / HTTP/1.1' 'Host: localhost' 'Connection: Upgrade' 'Upgrade: websocket' \
        'Sec-WebSocket-Version: 13' "Sec-WebSocket-Key: $(openssl rand -base64 16)" '' >&"${TLS[1]}"
    while read -rt "$patience_s" line <&"${TLS[0]}" && [[ $line != $'\r' ]]; do
        head+=$line
    done
    expect_has "The answer" "$head" 'HTTP/1.1 101'
    # A text frame whose mask is four spaces, which flips the case of letters.
    printf '\x81\x84    PING' >&"${TLS[1]}"
    read -rt "$patience_s" -N 6 frame <&"${TLS[0]}"
    expect "The echo" "$frame" $'\x81\x04ping'
    docker rm --force echo >/dev/null
}
