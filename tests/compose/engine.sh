# shellcheck shell=bash
# A Docker engine for `tests/run compose`, in namespaces of its own and with no registry. The tools,
# the base image and the engine's layers are kept in $cache from one run to the next.

# shellcheck source=deploy/setup.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../deploy/setup.sh"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/outboard-compose
base_image=outboard-test-base
micromamba_image=outboard-test-micromamba
patience_s=90

needs_of_engine() {
    need curl command -v curl
    need debootstrap command -v debootstrap
    need docker.io command -v dockerd
    need dpkg-dev command -v dpkg-scanpackages
    need git command -v git
    need iproute2 command -v ip
    need jq command -v jq
    need openssl command -v openssl
}

# Polls a command until it succeeds.
wait_until() {
    local deadline=$((SECONDS + patience_s))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || die "Gave up waiting for: $*"
        sleep 0.1
    done
}

provide_compose() {
    command -v micromamba >/dev/null || die "Please install micromamba"
    # This stands in for its makers' image.
    install -D -t "$cache/micromamba/bin" "$(command -v micromamba)"
    [[ ! -x $cache/tools/bin/docker-compose ]] || return 0
    say "Installing Compose in $cache/tools"
    quietly micromamba create --yes --prefix "$cache/tools" --override-channels \
        --channel conda-forge docker-compose=2 docker-buildx=0.17
}

# Prints a line for each set of packages that the Dockerfile installs. `tree` is the test's own
# addition to the driver.
wanted_packages() (
    # shellcheck disable=SC2317 # needs_of_build calls it
    need() {
        printf '%s ' "${1##*|}"
    }
    needs_of_build
    needs_of_web
    echo tree
    sed -z 's/\\\n//g' "$root/deploy/Dockerfile" |
        sed -nE 's/\$\{\w+\}//; s/^RUN add-packages (.+)/\1/p; s/^ARG LIBRARIES="(.*)"/\1/p'
)

# Makes a bare Debian 12 whose only source of packages is a folder of its own, so that the
# Dockerfile installs them as it would anywhere, and an image lacks whatever it does not name.
provide_base() {
    local base=$cache/base wanted stamp names apt
    wanted=$(wanted_packages)
    stamp=$wanted$(sha256sum <"$root/services/web/package-lock.json")
    [[ $stamp != "$(cat "$cache/base.packages" 2>/dev/null)" ]] || return 0
    say "Making the base image in $base"
    if [[ ! -d $base ]]; then
        rm -rf "$base.new"
        quietly debootstrap --variant=minbase bookworm "$base.new"
        mv "$base.new" "$base"
    fi
    mkdir -p "$cache/apt/lists/partial" "$base/packages/partial"
    [[ -f $cache/apt/sources.list ]] || cp "$base/etc/apt/sources.list" "$cache/apt"
    apt=(apt-get -o "Dir::State=$cache/apt" -o "Dir::State::status=$base/var/lib/dpkg/status"
        -o "Dir::Etc::SourceList=$cache/apt/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::Cache=$cache/apt" -o "Dir::Cache::Archives=$base/packages")
    quietly "${apt[@]}" update
    while read -ra names; do
        quietly "${apt[@]}" install --yes --download-only --no-install-recommends "${names[@]}"
    done <<<"$wanted"
    (cd "$base/packages" && dpkg-scanpackages . >Packages 2>/dev/null)
    echo 'deb [trusted=yes] file:/packages ./' >"$base/etc/apt/sources.list"
    # The web app's packages likewise come from a cache within it.
    install -D -t "$cache/web" "$root"/services/web/package{,-lock}.json
    quietly npm --prefix "$cache/web" ci --ignore-scripts --no-audit --cache "$base/root/.npm"
    printf 'offline=true\nregistry=%s\n' "$(npm config get registry)" >"$base/root/.npmrc"
    # As in Debian's own image, installing a server does not start it.
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$base/usr/sbin/policy-rc.d"
    rm -f "$base"/var/cache/apt/archives/*.deb "$cache/base.imported"
    echo "$stamp" >"$cache/base.packages"
}

# in_namespaces COMMAND... replaces this process. Whatever the command starts ends with it, and
# none of it can reach the host's network or engine, or read the caller's variables.
in_namespaces() {
    exec 9>"$cache/lock"
    flock --nonblock 9 || die "Another run is using $cache"
    exec unshare --net --mount --pid --fork --kill-child --mount-proc \
        env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/run/home \
        XDG_CACHE_HOME="$(dirname "$cache")" "$@"
}

engine_start() {
    dockerd --config-file /run/daemon.json --data-root "$cache/engine" --iptables=false \
        >>"$cache/engine.log" 2>&1 &
    engine=$!
    wait_until docker info
}

engine_stop() {
    kill "$engine"
    wait "$engine"
}

# Leaves only the images.
engine_clear() {
    docker ps --all --quiet | xargs --no-run-if-empty docker rm --force >/dev/null
    docker volume ls --quiet | xargs --no-run-if-empty docker volume rm >/dev/null
    docker image prune --force >/dev/null
}

engine_open() {
    (($$ == 1)) || die "The engine must run in namespaces of its own"
    mount -t tmpfs tmpfs /run
    ip link set lo up
    mkdir -p "$HOME/.docker/cli-plugins"
    ln -s "$cache"/tools/bin/docker-{buildx,compose} "$HOME/.docker/cli-plugins"
    echo '{}' >/run/daemon.json
    rm -rf "$cache/engine.log" "$cache/engine/network"
    engine_start
    engine_clear # of a run that was killed
    if [[ ! -f $cache/base.imported ]] || ! docker image inspect "$base_image" &>/dev/null; then
        tar -C "$cache/base" -c . | docker import - "$base_image" >/dev/null
        touch "$cache/base.imported"
    fi
    tar -C "$cache/micromamba" -c . | docker import - "$micromamba_image" >/dev/null
}
