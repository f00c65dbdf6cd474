#!/bin/bash
# pull_image.sh NAME UNPACK ADAPT CHECK fills $ROOTFS with a registry's image. The last three are the
# texts of unpack.sh, adapt_image.sh and check_image.sh. It runs in a sandbox that has the host's
# programs, and runs none of the image's. Its last line of errors says why it has failed.
set -euo pipefail
name=$1 unpack=$2 adapt=$3 check=$4 pulled=/tmp/pulled
PATH=/usr/local/bin:/usr/bin:/bin

refuse() {
    echo "$1" >&2
    exit 1
}

download() {
    rm -rf $pulled
    skopeo --insecure-policy copy --quiet "$@" "docker://$name" dir:$pulled 2>/tmp/refusal
}

inspect() { skopeo inspect --format "$1" dir:$pulled; }

# The host's runs on the host's own libraries, whatever the image has.
provide_rg() {
    local own=/usr/local/lib/outboard libraries loader
    mapfile -t libraries < <(ldd "$(command -v rg)" | grep -o '/[^ ]*')
    loader=$(printf '%s\n' "${libraries[@]##*/}" | grep '^ld-') || true
    mkdir -p "$ROOTFS$own" "$ROOTFS/usr/local/bin"
    cp "$(command -v rg)" "${libraries[@]}" "$ROOTFS$own"
    printf '#!/bin/bash\nexec %s "$@"\n' "${loader:+$own/$loader --library-path $own }$own/rg" |
        install /dev/stdin "$ROOTFS/usr/local/bin/rg"
}

command -v skopeo >/dev/null || refuse "the driver's host has no skopeo"
find "${ROOTFS:?}" -mindepth 1 -delete
# A public image is tried first, since another registry would refuse the login.
if ! download; then
    if [[ -z ${REGISTRY_PASSWORD-} ]] || ! grep -qiE 'authoriz|authenticat|denied|401' /tmp/refusal ||
        ! download --src-creds "${REGISTRY_USERNAME-}:$REGISTRY_PASSWORD"; then
        refuse "$(tail -n 1 /tmp/refusal | sed -E 's/^time=.* msg="(.*)" *$/\1/; s/\\"/"/g')"
    fi
fi
architecture=$(inspect '{{.Architecture}}')
case $architecture:$(uname -m) in
amd64:x86_64 | arm64:aarch64 | "$architecture:$architecture") ;;
*) refuse "it is for $architecture, and the driver's host is $(uname -m)" ;;
esac
for layer in $(inspect '{{range .Layers}}{{println .}}{{end}}'); do
    gzip --decompress --force <"$pulled/${layer#*:}" | bash -c "$unpack" unpack.sh first
    bash -c "$unpack" unpack.sh apply
done
# In hex, a variable's spaces and line breaks survive.
variables=()
escaped=$(inspect '{{range .Env}}{{printf "%x" . | println}}{{end}}' | sed 's/../\\x&/g')
for variable in $escaped; do
    printf -v variable %b "$variable"
    variables+=("$variable")
done
rm -r $pulled /tmp/refusal
bash -c "$adapt" adapt_image.sh "${variables[@]}"
[[ -f $ROOTFS/usr/bin/rg || -f $ROOTFS/usr/local/bin/rg ]] || provide_rg
bash -c "$check"
