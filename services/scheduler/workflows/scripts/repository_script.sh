#!/bin/bash
# repository_script.sh PATH: runs the workspace's set-up or start script, however it was saved.
script=$1
[[ -f $script ]] || exit 199

# For scripts written for a user with sudo. Being root already, we may not have it.
if ((EUID == 0)); then
    shims=$(mktemp -d)
    trap 'rm -r "$shims"' EXIT
    cat >"$shims/sudo" <<'SHIM'
#!/bin/bash
while [[ $1 == -* ]]; do shift; done
exec env "$@"
SHIM
    chmod +x "$shims/sudo"
    export PATH=$shims:$PATH DEBIAN_FRONTEND=noninteractive
fi

clean=$(LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/\r$//' "$script")
if [[ -x $script && $clean == '#!'* && $clean == "$(<"$script")" ]]; then
    "$script"
else
    bash -c "$clean" "$script"
fi
