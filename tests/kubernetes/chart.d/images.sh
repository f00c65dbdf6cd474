# shellcheck shell=bash
# The images of two releases: this checkout, and a next release that is made up from it.

# shellcheck source=tests/kubernetes/tools.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../tools.sh"

releases=$root/build/releases
registry=test.local
this_release=$(sed -n 's/^appVersion: //p' "$root/deploy/helm/outboard/Chart.yaml")

# keep_programs RELEASE builds the copy, and gives each image the programs that the Dockerfile does.
keep_programs() {
    local target programs
    root=$releases/source build plain -DCMAKE_BUILD_TYPE=None
    rm -rf "${releases:?}/$1"
    for target in service driver; do
        mapfile -t programs < <(sed -n "/ AS $target\$/,/^USER/p" "$root/deploy/Dockerfile" |
            grep -oP '/usr/local/bin/\Koutboard[-a-z]*')
        install -D -t "$releases/$1/$target/usr/local/bin" \
            "${programs[@]/#/$releases/source/build/plain/bin/}"
    done
}

# The next release has a new generation, newer workflows, and a migration that locks the busiest
# tables.
build_releases() (
    local generation=common/base/generation.c migration=migrations/9999_next.sql
    local workflows=(services/scheduler/workflows/{publish/publish,turn/turn}.c)
    mkdir -p "$releases/source"
    cd "$releases/source" || exit
    find . -path ./build -prune -o -type f -print0 | xargs -0 rm -f
    git -C "$root" ls-files -z --cached --others --exclude-standard |
        tar -C "$root" --null --ignore-failed-read --files-from - -c | tar -x
    touch "$generation" "${workflows[@]}" # The last run built these in their changed form.
    keep_programs "$this_release"
    sed -i -E 's/^#define GENERATION (.*)/#define GENERATION (\1 + 1)/' "$generation"
    sed -i 's/^    \.version = /&1 + /' "${workflows[@]}"
    printf 'ALTER TABLE %s ADD COLUMN later text;\n' sessions runs events >"$migration"
    keep_programs next
)

add_images() {
    local libraries release target
    read -ra libraries < <(sed -z 's/\\\n//g' "$root/deploy/Dockerfile" |
        sed -n 's/^ARG LIBRARIES="\(.*\)"/\1/p')
    make-root /var/lib/base "${libraries[@]}" bubblewrap ca-certificates curl dropbear-bin git \
        git-lfs libnss-wrapper openssh-client openssh-sftp-server procps ripgrep
    for release in "$this_release" next; do
        for target in service driver; do
            IMAGE_USER=10001 add-image "$registry/outboard-$target:$release" /var/lib/base \
                "$releases/$release/$target"
        done
    done
}
