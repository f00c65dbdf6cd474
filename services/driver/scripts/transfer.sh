#!/bin/bash
# transfer.sh list PATH SKIPPED COUNT    prints NAME/TYPE/SIZE/TIME/MODE/TARGET and a NUL for each
# transfer.sh download PATH MAX_BYTES    prints the size on a line, and then the content
# transfer.sh upload PATH TRAILER        stores its input, if that ends with TRAILER
# transfer.sh find . PART COUNT          prints the paths that contain PART, best first, a line each
# transfer.sh commits . COUNT [FOLDER BASE]...
#     prints the folder, the id and the subject of each commit since BASE, each ending in a NUL
# transfer.sh show . COMMIT [FOLDER BASE]...   prints the patch of a commit
#
# Exits with 44 if the path is not there, 43 if it is too large, and 42 if it will not do.
set -eu
action=$1 shown=$2 path=$2

refuse() {
    printf '%s %s\n' "$shown" "$2" >&2
    exit "$1"
}

case $path in
\~ | \~/*) path=$HOME${path:1} ;;
/*) ;;
*) path=./$path ;;
esac

if [[ $action != upload ]]; then
    [[ -e $path ]] || refuse 44 "does not exist"
    [[ -r $path ]] || refuse 42 "may not be read"
fi
if [[ $action == *load ]]; then
    [[ ! -d $path && $path != */ ]] || refuse 42 "is a folder"
    [[ ! -e $path || -f $path ]] || refuse 42 "is not a regular file"
fi

case $action in
list)
    [[ -d $path ]] || refuse 42 "is not a folder"
    find -H "$path" -mindepth 1 -maxdepth 1 -printf '%f/%y/%s/%Ts/%m/%l\0' |
        LC_ALL=C sort -z -t / -k 1,1 | tail -z -n "+$(($3 + 1))" | head -z -n "$4"
    ;;
find)
    # A name that begins with it, a name that has it, a folder that has it; then the shorter path.
    # Unlike git, rg sees into every repository of the workspace, and needs none.
    rg --no-config --files --hidden --no-require-git --no-ignore-dot --no-messages --glob '!.git' \
        --null | rg --no-config --null-data --invert-match '\n' | tr '\0' '\n' |
        rg --no-config --text --ignore-case --fixed-strings --regexp "$3" |
        PART=$3 awk -F / '{
            at = index(tolower($NF), tolower(ENVIRON["PART"]))
            print (at == 1 ? 0 : at ? 1 : 2), NF, length($0), $0
        }' | LC_ALL=C sort -k 1,1n -k 2,2n -k 3,3n | head -n "$4" | cut -d ' ' -f 4-
    ;;
commits)
    count=$3
    for ((at = 4; at < $#; at += 2)); do
        folder=${*:at:1} base=${*:at+1:1}
        git -C "./$folder" log -z --no-merges --no-show-signature --ignore-missing -n "$count" \
            --format="${folder//%/%%}%x00%H%x00%<(200,trunc)%s" HEAD --not "$base^{commit}" -- |
            sed -z 's/ *$//'
    done
    ;;
show)
    shown=$3
    for ((at = 4; at < $#; at += 2)); do
        folder=${*:at:1}
        if git -C "./$folder" cat-file -e "$3^{commit}" 2>/dev/null; then
            exec git -C "./$folder" diff-tree -r -M --root --no-commit-id --patch "$3"
        fi
    done
    refuse 44 "is no commit of the workspace"
    ;;
download)
    exec <"$path"
    size=$(stat -c %s -)
    ((size <= $3)) || refuse 43 "is over the limit of $3 bytes"
    echo "$size"
    exec dd bs=64K count="$size" iflag=count_bytes status=none # head would write 8 KiB at a time.
    ;;
upload)
    # Beside its place and then renamed, so that an upload that breaks off changes nothing.
    path=$(realpath -m -- "$path" && echo .)
    path=${path%??}
    folder=${path%/*}/
    [[ -w . || $folder != "$PWD"/* ]] || refuse 42 "cannot be written; the workspace is read-only"
    part=$({ mkdir -p "$folder" && mktemp "$folder.outboard-upload-XXXXXX"; } 2>/dev/null) ||
        refuse 42 "cannot be written; only folders in the workspace, ~ and /tmp can"
    trap 'rm -f "$part"' EXIT
    cat >"$part"
    [[ $(tail -c "${#3}" "$part" | tr -d '\0') == "$3" ]] || refuse 42 "did not arrive whole"
    truncate -s "-${#3}" "$part"
    chmod --reference="$path" "$part" 2>/dev/null || chmod 644 "$part"
    mv -fT "$part" "$path"
    ;;
esac
