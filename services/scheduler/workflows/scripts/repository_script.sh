#!/bin/bash
# These functions run a repository's own scripts and steps.

# This is for scripts that were written for a user with sudo. Being root, we may not have it.
provide_sudo() {
    ((EUID == 0)) || return 0
    local shims=/tmp/outboard-shims
    mkdir -p "$shims"
    cat >"$shims/sudo" <<'SHIM'
#!/bin/bash
while [[ $1 == -* ]]; do shift; done
exec env "$@"
SHIM
    chmod +x "$shims/sudo"
    export PATH=$shims:$PATH DEBIAN_FRONTEND=noninteractive
}

# run_script PATH EXPORTS runs a script, however it was saved. If it is a shell's, the environment
# that it ends with is written to the file EXPORTS.
run_script() {
    local script=$1 clean first shell=(bash) save
    [[ -f $script ]] || return 199
    clean=$(LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/\r$//' "$script")
    # The script may set a trap of its own, so there are other ways to the saving too.
    save="outboard_save() { /usr/bin/env -0 >$(printf %q "$2"); }; trap outboard_save EXIT
[ -z \"\${BASH-}\" ] || [ \"\${POSIXLY_CORRECT-}\" ] || eval 'exit() { set -- \"\${1-\$?}\"; ((BASHPID != \$\$)) || outboard_save; builtin exit \"\$1\"; }'"
    # shellcheck disable=SC2016
    local run='. "$0"' end='outboard_status=$?; outboard_save; exit $outboard_status'
    if [[ -x $script && $clean == '#!'* && $clean == "$(<"$script")" ]]; then
        first=${clean%%$'\n'*}
        read -ra shell <<<"${first#'#!'}"
        if ! [[ " ${shell[*]##*/} " =~ \ (ba|da)?sh\  ]]; then
            "$script"
            return
        fi
    else
        run="eval $(printf %q "$clean")"
    fi
    "${shell[@]}" -c "$save"$'\n'"$run"$'\n'"$end" "$script"
}

# run_steps STEP... runs each in the present folder. One that fails does not stop the others.
run_steps() {
    local step top=$PWD failed=()
    for step; do
        if [[ $step == only_after_a_failure ]]; then
            ((${#failed[@]})) || break
            continue
        fi
        echo "+ $step"
        eval "$step" </dev/null || failed+=("$step")
        cd "$top" || return
    done
    ((${#failed[@]} == 0)) || printf 'This step failed: %s\n' "${failed[@]}" >&2
    ((${#failed[@]} == 0))
}
