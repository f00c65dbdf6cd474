#!/bin/bash
# fetch.sh URL MAX_BYTES SECONDS
#
# Prints the status, the content type and the URL that redirects led to, a line each, and then at
# most MAX_BYTES of the body. It uses whichever client the system has.
set -u
url=$1 max_bytes=$2 seconds=$3
ACCEPT='text/markdown, text/html;q=0.9, */*;q=0.8'
AGENT='Mozilla/5.0 (compatible; Outboard)'
REDIRECTS_MAX=10

scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT

# Each of these prints the body, and leaves the reply's headers in $scratch/head.
with_curl() {
    curl -q --silent --show-error --globoff --compressed --location --max-redirs "$REDIRECTS_MAX" \
        --proto '=http,https' --proto-redir '=http,https' --max-time "$seconds" \
        --header "Accept: $ACCEPT" --user-agent "$AGENT" --dump-header "$scratch/head" --url "$url"
}

with_python3() {
    python3 -I -c '
import shutil, sys, urllib.error, urllib.request
url, accept, agent, seconds, head = sys.argv[1:]
try:
    asked = urllib.request.Request(url, headers={"Accept": accept, "User-Agent": agent})
    reply = urllib.request.urlopen(asked, timeout=int(seconds))
except urllib.error.HTTPError as refusal:
    reply = refusal
except Exception as failure:
    sys.exit(str(failure))
with open(head, "w") as out:
    print("Location:", reply.geturl(), file=out)
    print("HTTP/1.1", reply.getcode(), file=out)
    print("Content-Type:", reply.headers.get("Content-Type", ""), file=out)
shutil.copyfileobj(reply, sys.stdout.buffer)
' "$url" "$ACCEPT" "$AGENT" "$seconds" "$scratch/head"
}

# BusyBox has only the short options. GNU's exits with 8 on a status that is an error.
with_wget() {
    local more=()
    if wget --version &>/dev/null; then
        more=(--no-config --no-hsts --no-verbose --tries=1 --content-on-error)
    fi
    wget "${more[@]}" -S -O - -T "$seconds" -U "$AGENT" --header "Accept: $ACCEPT" -- "$url" \
        2>"$scratch/head" || (($? == 8)) || {
        tail -n 2 "$scratch/head" >&2
        return 1
    }
}

for client in curl python3 wget ''; do
    ! command -v "$client" >/dev/null || break
done
if [[ ! $client ]]; then
    echo "this sandbox has none of curl, python3 and wget, so web_fetch cannot work here" >&2
    exit 1
fi

"with_$client" 2>"$scratch/complaint" | head -c "$max_bytes" >"$scratch/body"
# A client that `head` has cut off complains too.
if ((PIPESTATUS[0] != 0 && $(wc -c <"$scratch/body") < max_bytes)); then
    cat "$scratch/complaint" >&2
    exit 1
fi

status='' type=''
while read -r name value; do
    value=${value%$'\r'}
    case ${name,,} in
    http/*) status=${value%% *} type='' ;;
    content-type:) type=$value ;;
    location:)
        [[ $url =~ ^([^:]*:)//[^/?#]* ]]
        case $value in
        //*) url=${BASH_REMATCH[1]}$value ;;
        /*) url=${BASH_REMATCH[0]}$value ;;
        *://*) url=$value ;;
        *) url=${url%/*}/$value ;;
        esac
        ;;
    esac
done <"$scratch/head"
printf '%s\n' "${status:0:3}" "${type:0:200}" "${url:0:2000}"
cat "$scratch/body"
