# shellcheck shell=bash
# Fresh Debian systems for `tests/run install`. Each is a copy of a bare debootstrap, which is kept
# in $cache from one run to the next.

# shellcheck source=deploy/setup.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../deploy/setup.sh"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/outboard-install

needs_of_roots() {
    need debootstrap command -v debootstrap
    need git command -v git
    need systemd-container command -v systemd-nspawn
}

# root_new NAME SUITE makes a system with one ordinary account, `user`. Of the host it gets only the
# means to reach Debian's and npm's packages.
root_new() {
    local base=$cache/$2 new=$cache/roots/$1
    if [[ ! -d $base ]]; then
        say "Making a bare $2 in $base"
        rm -rf --one-file-system "$base.new"
        quietly unshare --mount debootstrap --variant=minbase "$2" "$base.new"
        mv "$base.new" "$base"
    fi
    root_remove "$1"
    mkdir -p "$cache/roots"
    cp -a "$base" "$new"
    cp /etc/resolv.conf /etc/hosts "$new/etc"
    cp /etc/ssl/certs/ca-certificates.crt "$new/etc/host-authorities.crt"
    echo force-unsafe-io >"$new/etc/dpkg/dpkg.cfg.d/unsafe-io" # nothing here need survive a crash
    as root "$1" 'useradd --create-home user'
}

root_remove() {
    rm -rf --one-file-system "$cache/roots/$1"
}

# The kernel refuses user namespaces within a chroot, so the root is really changed.
pivot() {
    mount --bind "$1" "$1"
    cd "$1" || return
    mount -t proc proc proc
    mount -t sysfs -o ro sysfs sys
    mount -t devpts -o newinstance devpts dev/pts
    mount -t tmpfs tmpfs dev/shm
    pivot_root . .
    umount --lazy .
    cd /
}

# as ACCOUNT NAME SCRIPT runs it in that system's home of the account. All it starts ends with it.
as() {
    local home=/root path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
    [[ $1 == root ]] || home=/home/$1 path=/usr/local/bin:/usr/bin
    # shellcheck disable=SC2016
    unshare --mount --pid --ipc --fork --kill-child \
        bash -euc "$(declare -f pivot)"'; pivot "$0"; hash -r; "$@"; exit' "$cache/roots/$2" \
        setpriv --reuid "$1" --regid "$1" --init-groups \
        env -i -C "$home" HOME="$home" USER="$1" PATH="$path" LANG=C.UTF-8 \
        NODE_EXTRA_CA_CERTS=/etc/host-authorities.crt bash -euo pipefail -c "$3" </dev/null
}

# install_in NAME PACKAGE... installs them with what they depend on, and nothing more.
install_in() {
    quietly as root "$1" "apt-get update
        DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends ${*:2}"
}

# boot NAME SCRIPT runs that file under the system's own systemd, with no network but loopback.
boot() {
    install "$2" "$cache/roots/$1/checks"
    systemd-nspawn --quiet --boot --register=no --keep-unit --private-network --console=read-only \
        --directory "$cache/roots/$1" -- systemd.run=/checks systemd.show_status=no </dev/null
}
