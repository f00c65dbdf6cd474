#!/bin/bash
# vercel_boot.sh SESSION GITCONFIG TOOLS, with the envoy in /tmp. It may be run twice.
# Exits with 127 if a tool is missing; and with 77, naming the user, if root must make the folders.
set -eu
session=$1 gitconfig=$2 tools=$3 own=/var/lib/outboard

for tool in $tools; do
    if ! [[ -x /usr/bin/$tool || -x /usr/local/bin/$tool ]]; then
        echo "$tool is in neither /usr/bin nor /usr/local/bin" >&2
        exit 127
    fi
done
if ! [[ -w /workspace && -w /home/agent && -w $own ]]; then
    echo "$(id -u):$(id -g)" >&2
    exit 77
fi

[[ ! -e /tmp/outboard-envoy ]] || mv -f /tmp/outboard-envoy $own/
if [[ ! -e $own/slots/$session ]]; then
    rm -rf $own/slots
    mkdir -p "$own/slots/$session"
fi
printf %s "$gitconfig" >$own/gitconfig
if ! $own/outboard-envoy 2>/dev/null; then
    echo "outboard-envoy does not run there; it must be built for $(uname -m)" >&2
    exit 1
fi
