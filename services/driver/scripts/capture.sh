#!/bin/bash
# capture.sh tree BASE             prints the workspace's tree id, then a summary of its changes
# capture.sh patch BASE TREE       prints a patch that `git apply` takes
# capture.sh bundle BASE TREE REF  prints a bundle with the objects that the tree adds
#
# BASE is empty for a workspace that started empty. The index and branches are left untouched.
set -euo pipefail
action=$1 base=$2
export GIT_CONFIG_GLOBAL=/dev/null GIT_WORK_TREE=$PWD GIT_DIR=$PWD/.git

if [[ -z $base ]]; then
    GIT_DIR=$HOME/.outboard.git
    [[ -f $GIT_DIR/HEAD ]] || git init --quiet
    base=$(git mktree </dev/null)
elif ! git cat-file -e "$base" 2>/dev/null; then
    echo "the workspace's .git folder has been removed or replaced" >&2
    exit 1
fi

# Git would record a repository made inside the workspace as a bare pointer, and lose its files.
# So the pointers that are neither in the base nor declared as submodules are dropped.
drop_stray_pointers() {
    local change path
    while IFS= read -r -d '' change && IFS= read -r -d '' path; do
        [[ $change == ':000000 160000 '* ]] || continue
        git config --file .gitmodules --fixed-value --get-regexp '\.path$' "$path" >/dev/null ||
            git update-index --force-remove -- "$path"
    done < <(git diff-index -z --cached --diff-filter=A "$base")
}

# Git looks into any folder that the index has an entry below; `git add` then drops that entry.
open_nested_repositories() {
    local empty folder found=1
    empty=$(git hash-object -w --stdin </dev/null)
    while IFS= read -r -d '' folder; do
        git update-index --add --cacheinfo 100644 "$empty" "$folder.outboard-placeholder" && found=0
    done < <(git ls-files -z --others --exclude-standard | grep -z '/$')
    return $found
}

case $action in
tree)
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    export GIT_INDEX_FILE=$scratch/index
    # The copy knows which files are unchanged, so only the others are read.
    cp -p "$GIT_DIR/index" "$GIT_INDEX_FILE" 2>/dev/null || git read-tree "$base"
    drop_stray_pointers
    for _ in 1 2 3 4; do
        open_nested_repositories || break
    done
    git -c core.safecrlf=false add --all
    tree=$(git write-tree)
    echo "$tree"
    git -c core.quotePath=false diff-tree -r -M --stat=100 --stat-count=30 "$base" "$tree"
    ;;
patch)
    git diff-tree -r -M --patch --binary "$base" "$3"
    ;;
bundle)
    git update-ref "$4" "$(git commit-tree --no-gpg-sign -m capture -p "$base" "$3")"
    git bundle create --quiet - "$4" "^$base"
    git update-ref -d "$4"
    ;;
esac
