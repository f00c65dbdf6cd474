#!/bin/bash
# This stands before corepack on PATH. `corepack enable` puts its links beside corepack itself, and
# that folder is read-only.
real=$(type -ap corepack | grep -m1 -vxF "$0")
if [[ $1 =~ ^(enable|disable)$ && $* != *--install-directory* ]]; then
    mkdir -p ~/.local/bin
    set -- "$@" --install-directory ~/.local/bin
fi
exec "${real:?corepack is not installed}" "$@"
