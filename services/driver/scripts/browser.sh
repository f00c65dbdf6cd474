#!/bin/bash
# browser.sh start|use METHOD ROUTE < JSON
#
# Sends one WebDriver request to the sandbox's browser, and prints the reply. ROUTE is below the
# session's own. `start` first starts the browser, unless it is running.
set -u
mode=$1 method=$2 route=$3
folder=/tmp/outboard-browser

START_TENTHS=200
REQUEST_S=65
# Debian's `chromium` is a script that wants files of /etc, which a sandbox may lack.
DEBIAN_CHROMIUM=/usr/lib/chromium/chromium
# The sandbox has no namespaces to give to Chromium's own. Chromium's calls to its maker are sent
# to a closed port, or else the model would be told that the network policy had refused them.
NOWHERE=http://127.0.0.1:9
FLAGS=(--headless --no-sandbox --disable-gpu --disable-dev-shm-usage '--window-size=1280,900'
    --disable-component-update --disable-domain-reliability --no-pings --disable-breakpad
    "--gaia-url=$NOWHERE" "--gcm-checkin-url=$NOWHERE" "--component-updater=url-source=$NOWHERE"
    '--disable-features=AutofillServerCommunication,NetworkTimeServiceQuerying,OptimizationHints')

refuse() {
    echo "$1" >&2
    exit 1
}

# request METHOD PATH [SECONDS] < JSON
request() {
    local body=()
    [[ $1 != POST ]] || body=(--header 'Content-Type: application/json' --data-binary @-)
    curl -q --silent --show-error --noproxy '*' --max-time "${3-$REQUEST_S}" --request "$1" "${body[@]}" \
        "http://127.0.0.1:$port$2"
}

is_running() {
    [[ -s $folder/session ]] && read -r pid port session <"$folder/session" &&
        [[ $(request GET "/session/$session/window" 10 2>/dev/null) == '{"value":"'* ]]
}

# Prints its arguments, which need no escapes, as the items of a JSON list.
items() {
    local list
    printf -v list '"%s",' "$@"
    echo "${list%,}"
}

# Chromium reads none of the variables that name the certificates which the sandbox trusts.
capabilities() {
    local binary='' trusted='' certificates=()
    [[ ! -x $DEBIAN_CHROMIUM ]] || binary="\"binary\": \"$DEBIAN_CHROMIUM\","
    if [[ -r ${NODE_EXTRA_CA_CERTS-} ]]; then
        mapfile -t certificates < <(sed -n '/-BEGIN CERT/,/-END CERT/p' "$NODE_EXTRA_CA_CERTS" |
            tr -d '\r\n' | sed 's/-*BEGIN CERTIFICATE-*//g; s/-*END CERTIFICATE-*/\n/g')
    fi
    ((${#certificates[@]} == 0)) || trusted=$(items "${certificates[@]}")
    cat <<END
{"capabilities": {"alwaysMatch": {
  "unhandledPromptBehavior": "accept", "timeouts": {"pageLoad": 60000, "script": 20000},
  "goog:loggingPrefs": {"browser": "ALL"},
  "goog:chromeOptions": {$binary "args": [$(items "${FLAGS[@]}")],
    "prefs": {"certificates.ca_certificates": [$trusted]}}}}}
END
}

# The pid may be from before the sandbox slept, and be another program's by now.
stop() {
    if [[ ${pid-} ]] && grep -qsx chromedriver "/proc/$pid/comm"; then
        kill -KILL -- "-$pid"
    fi
}

start() {
    local round reply
    if ! command -v chromedriver >/dev/null || ! command -v curl >/dev/null; then
        refuse "this sandbox has no browser; that takes Chromium, chromedriver and curl"
    fi
    stop
    rm -rf "$folder"
    mkdir -p "$folder"
    : >"$folder/log"
    HOME=$folder TMPDIR=$folder setsid chromedriver --port=0 </dev/null >"$folder/log" 2>&1 &
    pid=$!
    disown
    for ((round = 0; round < START_TENTHS; round++)); do
        port=$(sed -n 's/.*started successfully on port \([0-9]*\).*/\1/p' "$folder/log")
        if [[ $port ]] || ! kill -0 "$pid" 2>/dev/null; then
            break
        fi
        sleep 0.1
    done
    [[ $port ]] || refuse "chromedriver did not start: $(tail -n 3 "$folder/log")"
    reply=$(capabilities | request POST /session)
    if [[ ! $reply =~ \"sessionId\":\"([0-9a-f]+)\" ]]; then
        stop
        echo "$reply"
        exit
    fi
    session=${BASH_REMATCH[1]}
    echo "$pid $port $session" >"$folder/session"
}

if ! is_running; then
    [[ $mode == start ]] || refuse "the browser is not running; open a page first"
    start
fi
if ! reply=$(request "$method" "/session/$session$route" 2>/dev/null) ||
    [[ ${reply:0:100} =~ \"error\":\"(script\ )?timeout\" ]]; then
    stop
    refuse "the page did not answer in time, so the browser was closed; it may be in an endless loop"
fi
printf '%s\n' "$reply"
