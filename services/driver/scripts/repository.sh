#!/bin/bash
# repository.sh checkout FOLDER URL HELD COMMIT BRANCH BASE BASE_COMMIT SIZES [SHALLOW...] < BUNDLES
#     HELD is empty, or the commit that a prebuild has checked out, whose other files are to stay.
#     SIZES are those of the links that come before the last bundle. It prints a warning if files
#     of Git LFS are left as pointers.
# repository.sh holds FOLDER COMMIT...
#     prints those of the commits that a prebuild has with all their history.
# repository.sh rename FOLDER BRANCH PREFIX
#     gives another session's branch this session's name.
# repository.sh sync FOLDER URL TREE PUSHED_AS COMMIT FORMER SYNCED BASE BASE_COMMIT BRANCH \
#         BRANCH_COMMIT RESCUE_BRANCH BUNDLE_ID [SHALLOW...] < BUNDLE
#     does as SyncRequest says to files that are TREE, and prints the outcome and any conflicts.
#
# URL is that of `origin`, and is empty for an upload. There is no bundle if BUNDLE_ID is empty.
# A commit that is the empty tree stands for none.
set -eu
export GIT_CONFIG_GLOBAL=/dev/null
action=$1 folder=./$2
shift 2
empty_tree=4b825dc642cb6eb9a060e54bf8d69288fbee4904
lfs_max_mib=2048 lfs_wait_s=480

git() { command git -c core.hooksPath=/dev/null "$@"; }
commit_of() { git rev-parse --quiet --verify "$1^{commit}" || true; }

# An upload has nothing more to give, so it is its own remote, from which a fetch brings nothing.
set_up_origin() {
    local url=$1
    [[ $(git config remote.origin.url) != "${url:-.}" ]] || return 0
    git config --remove-section remote.origin 2>/dev/null || true
    rm -rf .git/outboard/origin.git
    if [[ -z $url ]]; then
        git config remote.origin.url .
        git config remote.origin.receivepack "echo 'outboard: An upload cannot be pushed.' >&2; exit 1;"
        return
    fi
    printf '%s\n' '[remote "origin"]' "url = $url" 'fetch = +refs/heads/*:refs/remotes/origin/*' \
        "[http \"${url%"/${url#http://*/}"}\"]" 'proxy =' '[protocol]' 'version = 2' >>.git/config
    # The worker has fetched a whole batch before it answers, which may take long.
    ! command -v git-lfs >/dev/null ||
        printf '%s\n' '[filter "lfs"]' 'process = git-lfs filter-process' 'required = true' \
            'clean = git-lfs clean -- %f' 'smudge = git-lfs smudge -- %f' '[lfs]' \
            'activitytimeout = 0' 'locksverify = false' 'skipdownloaderrors = true' >>.git/config
}

# The work can go on without this content, so a failure is only reported.
fetch_lfs_files() {
    local url=$1 bytes=0 size said
    git grep --cached --quiet -e filter=lfs -- .gitattributes '*/.gitattributes' || return 0
    while read -r _ size; do
        ((bytes += 10#$size)) || true
    done < <(git grep --cached -h -E '^size [0-9]{1,15}$' -- ':(attr:filter=lfs)')
    if ((bytes == 0)); then
        return
    elif [[ -z $url ]]; then
        echo "an upload does not include their content"
    elif ! command -v git-lfs >/dev/null; then
        echo "the sandbox has no git-lfs"
    elif ((bytes >> 20 > lfs_max_mib)); then
        echo "they come to over $lfs_max_mib MiB; \`git lfs pull --include=PATH\` fetches some"
    elif ! said=$(timeout "$lfs_wait_s" git lfs pull origin 2>&1 >/dev/null); then
        echo "\`git lfs pull\` failed: ${said:-it took over $lfs_wait_s seconds}"
    fi
}

# A name may be taken by a folder of other refs, which is no reason to fail.
set_origin_branch() {
    [[ -n $2 && $2 != "$empty_tree" ]] || return 0
    git update-ref "refs/remotes/origin/$1" "$2" 2>/dev/null || true
}

unbundle() {
    local sizes=$1 size boundary refs tags
    for boundary in "${@:2}"; do
        git cat-file -e "$boundary^" 2>/dev/null || echo "$boundary" >>.git/shallow
    done
    for size in $sizes; do
        dd bs=1M count="$size" iflag=count_bytes,fullblock status=none |
            git bundle unbundle /dev/stdin >/dev/null || return
    done
    # To open a file anew would be to read it from its start.
    refs=$(cat | git bundle unbundle /dev/stdin) || return
    tags=$(sed -n 's|^\([0-9a-f]*\) \(refs/tags/.*\)|update \2 \1|p' <<<"$refs")
    [[ -z $tags ]] || git update-ref --stdin <<<"$tags" || true
}

check_out() {
    local url=$1 held=$2 commit=$3 branch=$4 base=$5 base_commit=$6 sizes=$7
    shift 7
    if [[ -z $held ]]; then
        find . -mindepth 1 -delete # An attempt that was cut short may have left files.
        git init --quiet --initial-branch="$branch"
    fi
    set_up_origin "$url"
    [[ $commit != "$empty_tree" ]] || return 0
    if [[ $held != "$commit" || $commit != "$base_commit" ]]; then
        unbundle "$sizes" "$@"
        # A prebuild may have had less history than has come now.
        (($#)) || ! git --shallow-file '' rev-list --quiet "$commit" 2>/dev/null || rm -f .git/shallow
    fi
    set_origin_branch "$base" "$base_commit"
    [[ -z $held ]] || git branch -M "$branch"
    git update-ref HEAD "$commit"
    [[ $base == "$branch" ]] || git update-ref "refs/heads/$base" "$base_commit" 2>/dev/null || true
    if [[ $held != "$commit" ]]; then
        # A prebuild's files are as its index says, though they have new inodes.
        GIT_LFS_SKIP_SMUDGE=1 git -c core.checkStat=minimal -c core.trustctime=false \
            reset --quiet --hard
    fi
    fetch_lfs_files "$url"
    # This makes it known to `git submodule`, if it is a submodule.
    [[ $folder == ./ ]] || git -C .. submodule --quiet init -- "${folder##*/}" 2>/dev/null || true
}

holds() {
    local commit
    [[ ! -e .git/shallow ]] || return 0
    for commit; do
        commit_of "$commit"
    done
}

rename() {
    local current
    current=$(git symbolic-ref --quiet --short HEAD 2>/dev/null || true)
    if [[ $current == "$2"* && $current != "$1" ]]; then
        git branch -M "$1" || true # The name is only a convenience.
    fi
}

# Copies the commits FROM..TO onto ONTO, and prints the last. It fails if one does not apply.
# A merge keeps those of its other parents that would not bring FROM back.
replay() (
    local last=$1 onto=$3 original first others other parents tree
    export GIT_INDEX_FILE=$PWD/.git/outboard-replay-index
    trap 'rm -f "$GIT_INDEX_FILE"' EXIT
    rm -f "$GIT_INDEX_FILE.lock"
    git read-tree "$onto" || exit
    while read -r original first others; do
        [[ $first == "$last" ]] || exit
        parents=(-p "$onto")
        for other in $others; do
            git merge-base --is-ancestor "$1" "$other" || parents+=(-p "$other")
        done
        git diff-tree -r --patch --binary "$first" "$original" |
            git apply --cached --whitespace=nowarn --allow-empty || exit
        tree=$(git write-tree) || exit
        onto=$(git log -1 --format=%B "$original" |
            git commit-tree --no-gpg-sign "${parents[@]}" "$tree") || exit
        last=$original
    done < <(git rev-list --reverse --first-parent --parents "$1..$2")
    echo "$onto"
)

# Whether a forced push has taken FORMER off the remote, while HEAD has commits on top of it.
builds_on_dropped() {
    local head=$1 former=$2 commit=$3
    [[ -n $head && -n $(commit_of "$former") && $head != "$former" ]] &&
        git merge-base --is-ancestor "$former" "$head" &&
        ! git merge-base --is-ancestor "$former" "$commit"
}

# Merges a commit into the files, committed or not. No step loses an edit if the next never comes,
# and the ref `before-sync` keeps the files as they were.
merge() {
    local tree=$1 commit=$2 former=$3 name=$4 rescue=$5 head work bases=() moves='' conflicts
    local replayed
    head=$(commit_of HEAD)
    if [[ -f .git/MERGE_HEAD ]]; then
        head=$(git stripspace --strip-comments <.git/MERGE_MSG |
            git commit-tree --no-gpg-sign -p HEAD -p MERGE_HEAD "$tree")
        git reset --quiet "$head"
    fi
    # What somebody has dropped must not come back. Commits that do not apply become plain edits.
    if builds_on_dropped "$head" "$former" "$commit"; then
        if replayed=$(replay "$former" "$head" "$commit"); then
            commit=$replayed former=$head
        else
            git reset --quiet --soft "$former"
            head=$former
        fi
    fi
    if [[ $head == "$commit" ]] ||
        { [[ -n $head && $head != "$former" ]] && git merge-base --is-ancestor "$commit" "$head"; }; then
        echo unchanged
        return
    fi
    if [[ -n $head && $head == "$former" ]]; then
        bases=("$head")
    elif [[ -n $head ]]; then
        mapfile -t bases < <(git merge-base --all "$head" "$commit")
    fi
    if ((${#bases[@]} == 0)); then
        bases=("$(git commit-tree --no-gpg-sign -m Nothing "$(git mktree </dev/null)")") moves=yes
    fi
    [[ ${bases[0]} != "$head" ]] || moves=yes

    work=$(git commit-tree --no-gpg-sign -m "The files before a sync" ${head:+-p "$head"} "$tree")
    git update-ref --create-reflog refs/outboard/before-sync "$work"
    git read-tree "$tree"
    git update-index -q --refresh || true
    env "GITHEAD_$work=HEAD" "GITHEAD_$commit=origin/$name" \
        git merge-recursive "${bases[@]}" -- "$work" "$commit" >&2 || (($? == 1))
    conflicts=$(git -c core.quotePath=false diff --name-only --diff-filter=U)
    if [[ -n $conflicts && -n $rescue ]]; then
        git branch --force "$rescue" "$work"
        git read-tree --reset -u "$tree"
        git read-tree "${head:---empty}" # What was untracked is so again, and stays.
        git reset --quiet --hard "$commit"
        echo saved
        return
    fi
    [[ -n $conflicts || $(git write-tree) != "$(git rev-parse "$commit^{tree}")" ]] || moves=yes

    if [[ -n $moves ]]; then
        git update-ref -m sync HEAD "$commit"
        [[ -n $conflicts ]] || git reset --quiet
        echo moved
    elif [[ -z $conflicts && $tree == "$(git rev-parse "$head^{tree}")" ]]; then
        git update-ref -m sync HEAD "$(git commit-tree --no-gpg-sign -p "$head" -p "$commit" \
            -m "Merge remote-tracking branch 'origin/$name'" "$(git write-tree)")"
        echo merged
    else
        echo "Merge remote-tracking branch 'origin/$name'" >.git/MERGE_MSG
        echo "$commit" >.git/MERGE_HEAD
        echo merged
    fi
    echo "$conflicts"
}

sync() {
    local url=$1 tree=$2 pushed_as=$3 commit=$4 former=$5 synced=$6 base=$7 base_commit=$8 branch=$9
    local branch_commit=${10} rescue=${11} bundled=${12} name=$9 wanted
    shift 12
    set_up_origin "$url"
    if [[ -n $bundled ]] && ! unbundle '' "$@"; then
        echo lacking
        return
    fi
    for wanted in "$commit" "$branch_commit" "${base_commit#"$empty_tree"}"; do
        # A bundle leaves out the tree that has just been pushed.
        if [[ -n $wanted ]] && ! git cat-file -e "$wanted^{tree}" 2>/dev/null; then
            echo lacking
            return
        fi
    done
    set_origin_branch "$base" "$base_commit"
    set_origin_branch "$branch" "$branch_commit"

    rm -f .git/index.lock # The workspace lease is ours, so the lock is stale.
    if [[ -d .git/rebase-merge || -d .git/rebase-apply || -n $(git ls-files --unmerged) ]]; then
        echo busy
        return
    fi
    if [[ -n $pushed_as && -n $(commit_of "$pushed_as") ]]; then
        git reset --quiet "$pushed_as"
        git update-ref "refs/heads/$branch" "$pushed_as" 2>/dev/null || true # HEAD may be elsewhere.
    fi
    [[ $commit != "$base_commit" ]] || name=$base
    if [[ -n $commit ]]; then
        [[ -z $synced ]] || git merge-base --is-ancestor "$former" HEAD 2>/dev/null || former=$synced
        merge "$tree" "$commit" "$former" "$name" "$rescue"
    else
        echo unchanged
    fi
}

[[ $action != checkout ]] || mkdir -p "$folder"
[[ $action != rename || -d $folder ]] || exit 0
cd "$folder"
case $action in
checkout) check_out "$@" ;;
holds) holds "$@" ;;
rename) rename "$@" ;;
sync) sync "$@" ;;
esac
