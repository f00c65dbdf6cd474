#!/usr/bin/env bash
# two_hosts.sh OUTBOARD, as PID 1 in a network namespace of its own, in an empty folder.
# The stack is on one host and its driver on another. Prints what a preview serves.
set -euo pipefail
outboard=$1
here=192.0.2.1 there=192.0.2.2
trap 'tail -n 20 ./*.log' ERR

wait_until() {
    local tries
    for ((tries = 0; tries < 600; tries++)); do
        "$@" && return
        sleep 0.1
    done
    return 1
}

api() {
    curl -sS --noproxy '*' --fail -H "Authorization: Bearer $token" "${@:2}" \
        "http://127.0.0.1:7420$1"
}

unshare --net sh -c 'touch apart; exec sleep infinity' &
other_host=$!
wait_until test -e apart
ip link add near type veth peer name far netns "$other_host"
ip address add "$here/30" dev near
ip link set near up
ip link set lo up
nsenter --net --target "$other_host" sh -c "ip address add $there/30 dev far; ip link set far up"

redis-server --protected-mode no --save '' >redis.log &
wait_until redis-cli ping >/dev/null 2>&1
export OUTBOARD_TUNNEL_KEY OUTBOARD_BLOB_DIR=$PWD/blobs
OUTBOARD_TUNNEL_KEY=$(printf %064d 1)
REDIS_URL=redis://127.0.0.1 "$outboard" up --data-dir data --listen 0.0.0.0:7420 >up.log 2>&1 &
wait_until test -e data/client.env
token=$(sed -n s/^OUTBOARD_TOKEN=//p data/client.env)
# So that the session can only go to the other driver.
kill -STOP "$(cat data/run/driver-1.pid)"
wait_until sh -c '! redis-cli KEYS "outboard:worker:driver*" | grep -q .'

REDIS_URL=redis://$here OUTBOARD_DATA_DIR=$PWD/far \
    nsenter --net --target "$other_host" "$outboard-driver" >driver.log 2>&1 &
session=$(api /v1/sessions -d '{}' | grep -o 'ses_[a-z0-9]*')
echo 'require("http").createServer((_, r) => r.end("through the tunnel")).listen(3000)' |
    api "/v1/sessions/$session/files/content?path=app.cjs" -T - >/dev/null
compgen -G 'far/driver/*/sandboxes/*/workspace/app.cjs' >/dev/null
api "/v1/sessions/$session/processes" -d '{"command": "node app.cjs"}' >/dev/null
wait_until api / -H "Host: 3000-${session/_/-}.localhost" 2>/dev/null
