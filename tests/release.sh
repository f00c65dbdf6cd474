# shellcheck shell=bash disable=SC2034,SC2154
# Builds a released commit for the upgrade test. It needs deploy/setup.sh.

release=0827426a935ee33d6455168f55587d59fa0de9ea

# Sets EARLIER_OUTBOARD. With neither optimisation nor debugging information, it builds fastest.
build_release() {
    local commit folder
    commit=$(git -C "$root" rev-parse --verify --quiet "$1^{commit}") ||
        die "This clone lacks the commit $1; if it is shallow, run: git fetch --unshallow"
    folder=$root/build/earlier/$commit
    if [[ ! -d $folder ]]; then
        mkdir -p "$folder.part"
        git -C "$root" archive "$commit" | tar -C "$folder.part" -x
        mv "$folder.part" "$folder"
    fi
    root=$folder build plain -DCMAKE_BUILD_TYPE=None
    export EARLIER_OUTBOARD=$folder/build/plain/bin/outboard
}
