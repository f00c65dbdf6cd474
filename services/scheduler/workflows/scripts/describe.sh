#!/bin/bash
# describe.sh NAME [FOLDER REPOSITORY BRANCH]...: writes the README of a named sandbox.
# shellcheck disable=SC2016 # the backticks are Markdown's
set -eu
exec >README.md
printf '# %s\n\nA sandbox that Outboard set up. Its files last; its processes do not.\n' "$1"
printf '\n| folder | holds | branch | set-up |\n|---|---|---|---|\n'
shift
while (($#)); do
    if [[ $1 ]]; then
        [[ -f $1/.outboard/setup.sh ]] && setup='`.outboard/setup.sh`' || setup=none
        printf '| `%s` | %s | `%s` | %s |\n' "$1" "$2" "$3" "$setup"
    fi
    shift 3
done
printf '\nBefore each task, the repositories are reset to their remotes if those have moved. Work that\n'
printf 'had not been pushed is then on a branch named `outboard/saved-*`.\n\n## Tools\n\n'
printf -- '- %s, %s\n' "$(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release 2>/dev/null)" \
    "$(uname -m)"
for tool in git node npm python3 cargo gcc make; do
    if version=$("$tool" --version 2>/dev/null); then
        printf -- '- `%s`: %s\n' "$tool" "${version%%$'\n'*}"
    fi
done
