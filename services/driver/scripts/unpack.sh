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
    # Nor does it take a whiteout to put a file or a link where a folder was.
    while IFS= read -r entry; do
        printf -v path './%b' "${entry:1}"
        [[ ! -d $path || -L $path ]] || rm -rf -- "$path"
    done < <(paste -d '' <(tar --list --verbose --file=$layer | cut -c1) \
        <(tar --list --file=$layer) | grep -av '^d')
    # Devices cannot be made here, and the sandbox gets a /dev of its own.
    tar --extract --preserve-permissions --no-same-owner --file=$layer --exclude='.wh.*' \
        --anchored --exclude='dev/*' --exclude='./dev/*' --exclude='/dev/*'
    chmod -R u+rwX . # there is no root to override a mode
    rm $layer $layer.names
    ;;
esac
