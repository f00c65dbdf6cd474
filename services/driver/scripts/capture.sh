#!/bin/bash
# capture.sh tree FOLDER BASE WHOLE BASE_BRANCH BRANCH [INNER...]
#     prints a line each for a checkout's tree, whether it has a start script, its merge base, HEAD,
#     MERGE_HEAD, the tree to commit, whether HEAD has that, what is unfinished and the first
#     commit's subject; and then a summary of its changes. It prints nothing if the checkout has
#     been removed. The checkouts INNER are left out. Unless WHOLE is empty, it fails if the tree
#     would leave other files out.
# capture.sh patch FOLDER BASE TREE                    prints a patch that `git apply` takes
# capture.sh context FOLDER BASE TREE                  prints what it takes to word a commit
# capture.sh bundle FOLDER BASE TREE REF LFS_REF PUSHED [PARENT...]
#     prints a bundle of all that neither BASE nor PUSHED has, the content of files in Git LFS
#     included. PUSHED may be empty, or a commit that is not here.
#
# BASE is empty for a workspace that started empty. The index and branches are left untouched.
set -euo pipefail
action=$1 prefix=${2:+$2/} base=$3
shift 3
[[ -z $prefix || -e $prefix.git ]] || exit 0
cd "./$prefix"
export GIT_CONFIG_GLOBAL=/dev/null GIT_WORK_TREE=$PWD GIT_DIR=$PWD/.git

pointer_max_bytes=1024 tidy_wait_s=120

commit_of() { git rev-parse --quiet --verify "$1^{commit}" || true; }
staged_at() { GIT_INDEX_FILE=$GIT_DIR/index git rev-parse --quiet --verify ":0:$1"; }

own_history=yes
if [[ -z $base ]]; then
    GIT_DIR=$HOME/.outboard.git own_history=
    [[ -f $GIT_DIR/HEAD ]] || git init --quiet
    base=$(git mktree </dev/null)
fi

# In a read-only workspace, the objects of what differs are kept outside it.
if [[ ! -w $GIT_DIR ]]; then
    export GIT_ALTERNATE_OBJECT_DIRECTORIES=$GIT_DIR/objects
    export GIT_OBJECT_DIRECTORY=/tmp/.outboard-objects/$prefix
    mkdir -p "$GIT_OBJECT_DIRECTORY"
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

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

list_untracked() { git ls-files -z --others --exclude-standard -- "${own[@]}" >"$scratch/untracked"; }

# Git looks into any folder that the index has an entry below, so each gets one for a while.
open_nested_repositories() {
    local folder found=1
    while IFS= read -r -d '' folder; do
        placeholders+=("$folder.outboard-placeholder")
        git update-index --add --cacheinfo 100644 "$(git hash-object -w --stdin </dev/null)" \
            "${placeholders[-1]}" && found=0
    done < <(grep -z '/$' "$scratch/untracked")
    return $found
}

# Unlike `git add --all`, this goes on if a file is gone by the time that its turn comes.
stage_files() {
    local placeholders=()
    git -c core.safecrlf=false add --update -- "${own[@]}" ||
        [[ -z $(git ls-files -- "${own[@]}" | head -c 1) ]] || return
    drop_stray_pointers
    list_untracked || return
    for _ in 1 2 3 4; do
        open_nested_repositories || break
        list_untracked || return
    done
    ((${#placeholders[@]} == 0)) || printf '%s\0' "${placeholders[@]}" >>"$scratch/untracked"
    [[ ! -s $scratch/untracked ]] ||
        git -c core.safecrlf=false update-index -z --add --remove --replace --stdin <"$scratch/untracked"
}

# A file whose bytes are the base's is unchanged, even if .gitattributes would now convert it.
# A conversion that has been staged, as by `git add --renormalize`, is meant.
undo_conversions() {
    local old_mode new_mode blob new_blob path entries=() converted=() paths=() hashes i
    while read -r -d '' old_mode new_mode blob new_blob _ && IFS= read -r -d '' path; do
        [[ $old_mode == ":$new_mode" && $new_mode == 100* ]] || continue
        entries+=("$new_mode $blob")
        converted+=("$new_blob")
        paths+=("$path")
    done < <(git diff-index -z --cached --diff-filter=M "$base")
    ((${#paths[@]})) || return 0
    mapfile -t hashes < <(printf '%s\0' "${paths[@]}" | xargs -0 git hash-object --no-filters --)
    ((${#hashes[@]} == ${#paths[@]})) || return
    for i in "${!hashes[@]}"; do
        [[ ${entries[i]#* } != "${hashes[i]}" || $(staged_at "${paths[i]}") == "${converted[i]}" ]] ||
            printf '%s\t%s\0' "${entries[i]}" "${paths[i]}"
    done | git update-index -z --index-info
}

refuse_files_in_submodules() {
    local entry
    while IFS= read -r -d '' entry; do
        if [[ $(ls -A -- "${entry#*$'\t'}" 2>/dev/null) ]]; then
            printf 'files in the submodule folder %s cannot be published; move or remove them\n' \
                "${entry#*$'\t'}" >&2
            exit 1
        fi
    done < <(git ls-files -z --stage -- "${own[@]}" | grep -z '^160000 ')
}

# Whether a branch of the forge, other than an agent's, has a commit of the checkout in that folder.
is_upstream() {
    GIT_DIR=$1/.git git for-each-ref --contains "$2" refs/remotes/origin 2>/dev/null |
        grep -v $'\t'refs/remotes/origin/agent/ >/dev/null
}

# An inner checkout's new commits are the sandbox's own, so its entry must not come to name one.
# A submodule's entry may be moved to a commit of its upstream, by `git add`.
set_aside() {
    local links=$1 path staged
    for path in "${@:2}"; do
        [[ -e $path/.git ]] || continue
        own+=(":(exclude,literal)$path")
        git --literal-pathspecs rm -r --cached --force --quiet --ignore-unmatch -- "$path"
        git --literal-pathspecs ls-tree -z "$links" -- "$path" | git update-index -z --index-info
        if staged=$(staged_at "$path") &&
            [[ $(git rev-parse --quiet --verify ":0:$path" || echo "$staged") != "$staged" ]] &&
            is_upstream "$path" "$staged"; then
            git update-index --cacheinfo 160000 "$staged" "$path"
        fi
    done
}

# What is made from here on is only for sending, and must not stay in the checkout.
keep_objects_apart() {
    export GIT_ALTERNATE_OBJECT_DIRECTORIES=$GIT_DIR/objects:${GIT_OBJECT_DIRECTORY-}
    export GIT_OBJECT_DIRECTORY=$scratch/objects
    mkdir "$GIT_OBJECT_DIRECTORY"
}

# Takes the text of pointers, and prints a line for each whose content is here: a blob of the
# content, and its id in Git LFS.
store_lfs_content() {
    local id file
    sed -n 's/^oid sha256:\([0-9a-f]\{64\}\)$/\1/p' | sort -u | while read -r id; do
        file=$GIT_DIR/lfs/objects/${id:0:2}/${id:2:2}/$id
        [[ ! -f $file ]] || echo "$(git hash-object -w --no-filters -- "$file") $id"
    done
}

# Whoever applies a patch may have no way to the content that a new pointer stands for.
with_lfs_content() {
    local mode blob path content
    export GIT_INDEX_FILE=$scratch/index
    git read-tree "$1"
    while read -r -d '' _ mode _ blob _ && IFS= read -r -d '' path; do
        [[ $mode == 100* && $(git cat-file -s "$blob") -lt $pointer_max_bytes ]] || continue
        content=$(git cat-file blob "$blob" | store_lfs_content)
        [[ -z $content ]] || printf '%s %s\t%s\0' "$mode" "${content% *}" "$path"
    done < <(git diff-index -z --cached -M100% --diff-filter=AM "$base" -- ':(attr:filter=lfs)') |
        git update-index -z --index-info
    git write-tree
}

# Prints a tree of the content of each pointer that this commit has and the forge lacks.
new_lfs_objects() {
    git rev-list --objects --no-object-names --filter="blob:limit=$pointer_max_bytes" "$1" \
        --not "$base" --remotes=origin | git cat-file --batch | store_lfs_content |
        sed 's/\(.*\) /100644 blob \1\t/' | git mktree
}

# `git fetch --depth` hides history that is here, and the branch would seem unrelated to its base.
reveal_history() {
    local boundary
    [[ -w $GIT_DIR/shallow ]] || return
    while read -r boundary; do
        git --shallow-file '' rev-list --no-walk "$boundary^@" &>/dev/null || echo "$boundary"
    done <"$GIT_DIR/shallow" >"$GIT_DIR/outboard-shallow"
    mv "$GIT_DIR/outboard-shallow" "$GIT_DIR/shallow"
    [[ -s $GIT_DIR/shallow ]] || rm "$GIT_DIR/shallow"
}

shares_history() { git merge-base "$base" "$head" &>/dev/null; }

# The recorded base stands until a merge or a rebase brings a newer one, or leaves it behind.
choose_base() {
    local tip newer
    [[ -z $1 ]] || tip=$(commit_of "refs/remotes/origin/$1")
    if [[ -n ${tip-} && -n $head ]] && newer=$(git merge-base "$tip" "$head" ${merge_head:+"$merge_head"}); then
        if git merge-base --is-ancestor "$base" "$newer" 2>/dev/null ||
            ! git merge-base --is-ancestor "$base" "$head" 2>/dev/null; then
            base=$newer
        fi
    fi
    # A submodule that has been moved to a release on another branch has no changes of its own.
    if [[ -n $prefix && -n $head ]] && ! git symbolic-ref --quiet HEAD >/dev/null && is_upstream . "$head"; then
        base=$head
    fi
    if ! git cat-file -e "$base" 2>/dev/null; then
        echo "the workspace's $prefix.git folder has been removed or replaced" >&2
        exit 1
    fi
    [[ -z $head || $head == "$base" ]] || shares_history || { reveal_history && shares_history; } ||
        head='' merge_head=''
}

# A look at another commit must not be published as the undoing of the session's work.
has_left_branch() {
    local base_branch=$1 branch=$2
    [[ -n $branch && $(git symbolic-ref --quiet HEAD) != "refs/heads/$branch" ]] || return
    [[ $(git rev-list -1 --ignore-missing "refs/heads/$branch" "refs/remotes/origin/$branch" --not \
        ${head:+"$head"} ${merge_head:+"$merge_head"} \
        ${base_branch:+"$base" "refs/remotes/origin/$base_branch"} --) ]]
}

# An upper layer of a stack has all of this one's commits, and would be published as a part of it.
is_on_other_layer() {
    local current
    current=$(git symbolic-ref --quiet --short HEAD) && [[ -n $1 && $current != "$1" ]] &&
        git config "branch.$current.outboardLayer" >/dev/null
}

describe_unfinished() {
    local paths
    paths=$(git -c core.quotePath=false ls-files --unmerged | cut -f2 | uniq | sed -n 1,20p | paste -sd' ')
    if [[ -d $GIT_DIR/rebase-merge || -d $GIT_DIR/rebase-apply ]]; then
        echo "a rebase is under way"
    elif [[ -n $paths ]]; then
        echo "there are unresolved conflicts in $paths"
    elif is_on_other_layer "$2"; then
        echo "HEAD is on the branch of another pull request (\`git checkout $2\` goes back, and" \
            "forge_stack switches)"
    elif has_left_branch "$@"; then
        echo "HEAD has left the branch $2 and lacks its commits (\`git checkout $2\` goes back," \
            "and \`git checkout -B $2\` replaces them)"
    fi
}

# Each capture leaves objects behind, and each sync a pack. Git's own housekeeping counts them and
# not their bytes, and would rewrite the large packs that this sandbox's snapshots share with others.
tidy_weekly() {
    local stamp=$GIT_DIR/outboard-tidied last=0 now
    printf -v now '%(%s)T' -1
    [[ ! -f $stamp ]] || read -r last <"$stamp"
    [[ $last =~ ^[1-9][0-9]*$ ]] || last=0
    [[ -w $GIT_DIR ]] && ((now - last > 7 * 86400)) && echo "$now" >"$stamp" && ((last)) || return 0
    timeout "$tidy_wait_s" git -c gc.bigPackThreshold=256k -c gc.writeCommitGraph=false gc --quiet
}

case $action in
tree)
    whole=$1 own=(.) head='' merge_head='' unfinished=''
    tidy_weekly &>/dev/null || true
    if [[ -n $own_history ]]; then
        head=$(commit_of HEAD)
        [[ ! -f $GIT_DIR/MERGE_HEAD ]] || merge_head=$(commit_of MERGE_HEAD)
        unfinished=$(describe_unfinished "$2" "$3")
        choose_base "$2"
    fi
    export GIT_INDEX_FILE=$scratch/index
    # The copy knows which files are unchanged, so only the others are read.
    cp -p "$GIT_DIR/index" "$GIT_INDEX_FILE" 2>/dev/null || git read-tree "$base"
    set_aside "$base" "${@:4}"
    # A running process can still take a file away while it is being read.
    tries=0
    until { stage_files && undo_conversions; } 2>"$scratch/errors"; do
        ((++tries < 20)) || { cat "$scratch/errors" >&2 && exit 1; }
    done
    [[ -z $whole ]] || refuse_files_in_submodules
    tree=$(git write-tree)
    commit_tree=$tree
    if (($# > 3)) && [[ -n $head ]]; then
        set_aside "$head" "${@:4}"
        commit_tree=$(git write-tree)
    fi
    echo "$tree"
    [[ -f .outboard/start.sh ]] && echo start || echo none
    printf '%s\n' "${own_history:+$base}" "$head" "$merge_head" "$commit_tree"
    [[ -z $merge_head && $commit_tree == "$(git rev-parse "${head:-$base}^{tree}")" ]] && echo committed || echo
    echo "$unfinished"
    [[ -z $head || $head == "$base" ]] || subject=$(git log --no-merges --format=%s "$base..$head" | tail -n 1)
    echo "${subject-}"
    git -c core.quotePath=false diff-tree -r -M --stat=100 --stat-count=30 "$base" "$tree"
    ;;
patch)
    renames=(-M)
    [[ -z $prefix ]] || renames=() # their lines would lack the prefix
    tree=$1
    if [[ -d $GIT_DIR/lfs/objects ]]; then
        keep_objects_apart
        tree=$(with_lfs_content "$tree")
    fi
    git diff-tree -r --patch --binary --src-prefix="a/$prefix" --dst-prefix="b/$prefix" \
        "${renames[@]}" "$base" "$tree"
    ;;
context)
    set +o pipefail # Each part is cut short.
    echo "<recent_commit_messages>"
    git log -8 --no-merges --format='%B---' 2>/dev/null | head -c 2500
    printf '\n</recent_commit_messages>\n<what_the_repository_says_of_commits>\n'
    git grep -h -i -A2 -E 'commit|sign(ed)?[- ]off' "$1" -- AGENTS.md CLAUDE.md CONTRIBUTING.md \
        .github/CONTRIBUTING.md .gitmessage | head -c 2500
    printf '\n</what_the_repository_says_of_commits>\n<uncommitted_diff>\n'
    head=$(commit_of HEAD)
    git diff-tree -r -M --patch "${head:-$base}" "$1" | head -c 6000
    printf '\n</uncommitted_diff>\n'
    ;;
bundle)
    parents=() lfs_tree=
    pushed=${4:+$(commit_of "$4")}
    for parent in "${@:5}"; do
        [[ -z $parent ]] || parents+=(-p "$parent")
    done
    ((${#parents[@]})) || parents=(-p "$base")
    keep_objects_apart
    commit=$(git commit-tree --no-gpg-sign -m capture "${parents[@]}" "$1")
    [[ ! -d $GIT_DIR/lfs/objects ]] || lfs_tree=$(new_lfs_objects "$commit")
    # `git bundle` would need refs in the checkout, to objects that are not kept there.
    printf '%s\n' '# v2 git bundle' "-$base" ${pushed:+"-$pushed"} "$commit $2" \
        ${lfs_tree:+"$lfs_tree $3"} ''
    printf '%s\n' "$commit" "^$base" ${pushed:+"^$pushed"} ${lfs_tree:+"$lfs_tree"} |
        git pack-objects --quiet --revs --thin --delta-base-offset --stdout
    ;;
esac
