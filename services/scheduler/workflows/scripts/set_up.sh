#!/bin/bash
# set_up.sh first|again [STEP...] follows repository_script.sh and toolchains.sh. It runs the steps,
# or else the set-up script, and keeps what they export for all later commands.

# after_setup.sh goes back to these files, where the first time it goes back to HEAD.
note_work() {
    local note=.git/outboard-before-setup
    [[ ! -f $note/done ]] || return 0
    rm -rf "$note"
    mkdir "$note"
    cp -p .git/index "$note/index"
    cp -p .git/index "$note/files"
    GIT_INDEX_FILE=$PWD/$note/files git -c core.safecrlf=false add --all && touch "$note/done"
}

in_double_quotes() {
    local text=${1//\\/\\\\}
    text=${text//\"/\\\"}
    text=${text//\$/\\\$}
    REPLY=${text//\`/\\\`}
}

# A value that was built from another variable goes on referring to that. So PATH follows the
# sandbox's own, and no secret or placeholder of this session is written down.
keep_exports() {
    local entry name value source sources
    local -A before=()
    while IFS= read -r -d '' entry; do
        before[${entry%%=*}]=${entry#*=}
    done <"$1"
    # The longest go first, or a word within a secret would keep the whole from being recognised.
    mapfile -t sources < <(for name in "${!before[@]}"; do
        [[ ${#before[$name]} -ge 8 && $name =~ ^[A-Za-z_][A-Za-z0-9_]*$ ]] || continue
        [[ $name =~ ^(_|HOME|SHELL|PWD|OLDPWD|DEBIAN_FRONTEND)$ ]] || echo "${#before[$name]} $name"
    done | sort -rn | cut -d' ' -f2)
    while IFS= read -r -d '' entry; do
        name=${entry%%=*} value=${entry#*=}
        [[ $name =~ ^[A-Za-z_][A-Za-z0-9_]*$ && ! $name =~ ^(_|SHLVL|PWD|OLDPWD)$ ]] || continue
        [[ ! -v before[$name] || ${before[$name]} != "$value" ]] || continue
        in_double_quotes "$value"
        value=$REPLY
        for source in "${sources[@]}"; do
            in_double_quotes "${before[$source]}"
            value=${value//"$REPLY"/"\${$source-}"}
        done
        printf 'export %s="%s"\n' "$name" "$value"
    done <"$2" >>~/.outboard/environment
}

mkdir -p ~/.outboard
[[ $1 == first ]] || note_work || exit
shift
provide_sudo
environments=$(mktemp -d)
env -0 | tee "$environments/before" >"$environments/after"
if (($#)); then
    run_steps "$@"
    status=$?
    env -0 >"$environments/after"
    report_toolchains
else
    run_script .outboard/setup.sh "$environments/after"
    status=$?
fi
keep_exports "$environments/before" "$environments/after"
rm -r "$environments"
exit "$status"
