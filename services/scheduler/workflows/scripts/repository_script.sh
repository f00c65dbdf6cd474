#!/bin/bash
# repository_script.sh PATH: runs the workspace's set-up or start script, however it was saved.
script=$1
if [[ ! -f $script ]]; then
    printf 'outboard: absent'
    exit
fi

# For scripts written for a user with sudo. Being root already, we may not have it.
if ((EUID == 0)); then
    # shellcheck disable=SC2317  # The script calls it.
    sudo() {
        while [[ $1 == -* ]]; do shift; done
        env "$@"
    }
    export -f sudo
    export DEBIAN_FRONTEND=noninteractive
fi

clean=$(LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/\r$//' "$script")
if [[ -x $script && $clean == '#!'* && $clean == "$(<"$script")" ]]; then
    "$script"
else
    bash -c "$clean" "$script"
fi
