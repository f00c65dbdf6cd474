#!/bin/bash
# after_setup.sh: what set-up left behind is not the agent's work, and must not be published as such.
set -eo pipefail
git reset --quiet --hard
mkdir -p .git/info
git ls-files -z --others --exclude-standard --directory | tr '\n\0' '?\n' |
    sed 's/[][*\\ ]/\\&/g; s|^|/|' >/tmp/made-by-setup
cat /tmp/made-by-setup >>.git/info/exclude
rm /tmp/made-by-setup
