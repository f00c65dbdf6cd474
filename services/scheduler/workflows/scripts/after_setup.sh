#!/bin/bash
# after_setup.sh: what set-up left behind is not the agent's work, and must not be published as such.
set -eo pipefail
note=.git/outboard-before-setup
if [[ -f $note/done ]]; then
    cp -p "$note/index" .git/index
    export GIT_INDEX_FILE=$PWD/$note/files
    git diff -z --name-only --no-renames --ignore-submodules | git checkout-index --force -z --stdin
elif [[ $1 == first ]]; then
    git reset --quiet --hard
else
    exit 0
fi
mkdir -p .git/info
git ls-files -z --others --exclude-standard --directory | tr '\n\0' '?\n' |
    sed 's/[][*\\ ]/\\&/g; s|^|/|' >/tmp/made-by-setup
cat /tmp/made-by-setup >>.git/info/exclude
rm -rf /tmp/made-by-setup "$note"
