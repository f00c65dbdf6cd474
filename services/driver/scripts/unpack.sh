#!/bin/bash
# unpack.sh first|more < PART    gathers a layer's tar
# unpack.sh apply                lays it over $ROOTFS, obeying its whiteouts
set -euo pipefail
layer=/tmp/layer.tar
cd "${ROOTFS:?this provider cannot import an archive}"

case $1 in
first) cat >$layer ;;
more) cat >>$layer ;;
apply)
    tar --list --quoting-style=literal --file=$layer >$layer.names
    while IFS= read -r path; do
        name=${path##*/}
        folder=./${path%"$name"}
        if [[ $name == .wh..wh..opq ]]; then
            [[ ! -d $folder ]] || find "$folder" -mindepth 1 -delete
        else
            rm -rf -- "$folder${name#.wh.}"
        fi
    done < <(grep -aE '(^|/)\.wh\.[^/]+$' $layer.names)
    # Devices cannot be made here, and the sandbox gets a /dev of its own.
    tar --extract --preserve-permissions --no-same-owner --file=$layer --exclude='.wh.*' \
        --anchored --exclude='dev/*' --exclude='./dev/*' --exclude='/dev/*'
    chmod -R u+rwX . # there is no root to override a mode
    rm $layer $layer.names
    ;;
esac
