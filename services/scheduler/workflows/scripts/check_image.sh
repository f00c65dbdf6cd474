#!/bin/bash
# check_image.sh: fails unless this system, or the one in $ROOTFS, has what Outboard's tools need.
PATH=${ROOTFS-}/usr/local/bin:${ROOTFS-}/usr/bin:${ROOTFS-}/bin
missing=()
for program in git rg cat chmod cp find grep head ls mkdir mktemp mv rm sed setsid tr xargs; do
    command -v "$program" >/dev/null || missing+=("$program")
done
if ((${#missing[@]})); then
    echo "the image lacks these in /usr/local/bin:/usr/bin:/bin: ${missing[*]}" >&2
    exit 1
fi
[[ ${ROOTFS-} ]] || { git --version && rg --version >/dev/null; }
