#!/bin/bash
# rootfs.sh FOLDER [PROGRAM...]: makes a small root filesystem out of this machine's own programs.
set -eu
root=$1
mkdir -p "$root"/{usr/{bin,lib,lib64,share/git-core/templates},etc}
for link in bin lib lib64; do
    ln -s "usr/$link" "$root/$link"
done
for name in bash sh env git rg cat chmod chown cp find grep head id ls mkdir mktemp mv rm sed \
    setsid sleep touch tr xargs "${@:2}"; do
    program=$(PATH=/usr/local/bin:/usr/bin:/bin type -P "$name")
    cp "$program" "$root/usr/bin/"
    ldd "$program" 2>/dev/null | grep -o '/[^ ]*' || true
done | sort -u | while read -r library; do
    mkdir -p "$root${library%/*}"
    cp "$library" "$root$library"
done
