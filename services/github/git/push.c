#include "services/github/git/push.h"

#include "common/io/file.h"
#include "services/github/git/lfs.h"
#include "services/github/git/range.h"
#include "services/github/git/submodules.h"
#include "services/shared/repo.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define BUNDLE_HEADER_MAX_BYTES (64 * KIB)
#define SUMMARY_MAX_BYTES (4 * KIB)
#define SHOWN_MESSAGE_MAX_BYTES (4 * KIB)

typedef struct {
    Mirrors *mirrors;
    Forges *forges;
    const PushRequest *request;
    Job *job;
    GitRemote remote;
    Git git; /* It runs in the quarantine. */
    Range range;
    LfsPush lfs;
    const char *expected; /* The remote's branch is here, or is absent if this is empty. */
    bool own;             /* This session has put it there. */
    bool arrived;         /* An earlier attempt at this very request has. */
    const char *commit;
} Push;

static bool gain_access(const Push *push, Access access, GitRemote *out, Error *err) {
    const char *repo = push->request->repo;
    return forge_of(push->forges, repo)
        ->remote(push->forges, repo, access, push->git.arena, out, err);
}

/* Takes only the pack, strictly: `git fetch` would not check a bundle's objects. */
static bool admit_bundle(Push *push, Error *err) {
    SCOPED(Fd) bundle = blob_open(push->mirrors->blobs, push->request->bundle, NULL, err);
    SCOPED(Buf) header = {0};
    if (bundle < 0 || !fd_read(bundle, &header, BUNDLE_HEADER_MAX_BYTES, err)) {
        return false;
    }
    size_t end = slice_find(buf_slice(&header), S("\n\nPACK"));
    if (end == NOT_FOUND || lseek(bundle, (off_t)end + 2, SEEK_SET) < 0) {
        return fail(err, "unsafe_changes", "the sandbox sent something that is not a git bundle");
    }
    Strings needed = {0};
    EACH_PART (id, slice_head(buf_slice(&header), end), '\n') {
        if (slice_take_suffix(&id, S(" " LFS_REF)) && object_id_valid(id)) {
            push->lfs.sent = arena_text(push->git.arena, id);
        } else if (slice_take_prefix(&id, S("-")) && object_id_valid(id)) {
            strings_add(push->git.arena, &needed, arena_text(push->git.arena, id));
        }
    }
    Strings missing;
    if (!git_missing(&push->git, needed, &missing, err)) {
        return false;
    }
    if (missing.count) {
        return fail(err, ERR_BRANCH_MOVED, "it no longer has commit %.12s", missing.items[0]);
    }
    Git git = push->git;
    git.input_fd = bundle;
    if (git_run(&git, STRINGS("index-pack", "--strict", "--fix-thin", "--stdin"), NULL, err)) {
        return true;
    }
    if (error_is(err, ERR_GIT)) {
        return fail(err, "unsafe_changes", "the changes fail git's own checks: %s", err->message);
    }
    return false;
}

static bool may_push_to(const Push *push, const char *default_branch, Error *err) {
    const PushRequest *request = push->request;
    bool own = slice_starts_with(slice_of(request->branch), S(AGENT_BRANCH_PREFIX));
    if (request->direct && repo_takes_direct_pushes(request->repo, push->forges->settings)) {
        return true;
    }
    if ((!own && !request->adopted) || text_equal(request->branch, default_branch)) {
        return fail(
            err, ERR_PUSH_REFUSED,
            "Outboard pushes only to agent/ branches and pull requests' heads, and never to "
            "the one that is a repository's default or is checked out in it");
    }
    return true;
}

static const char *tree_of(const Push *push, const char *commit) {
    Slice tree = S("");
    git_run(&push->git, STRINGS("rev-parse", arena_printf(push->git.arena, "%s^{tree}", commit)),
            &tree, IGNORE_ERROR);
    return tree.data;
}

/* Commits that have been taken out of the remote's history must not come back with a push. */
static bool check_base(const Push *push, Error *err) {
    Slice missing = S("all");
    git_run(&push->git,
            STRINGS("rev-list", "-1", push->request->base_commit, "--not", "--all", "--"), &missing,
            IGNORE_ERROR);
    if (missing.len) {
        return fail(err, ERR_BASE_REWRITTEN,
                    "the commit that the work began from is no longer in the history of %s; have "
                    "the agent rebase onto the base",
                    push->request->repo);
    }
    return true;
}

/* A push whose outcome never came back is known by the time and the tree of its last commit. */
static void recognise_branch(Push *push, const char *tree) {
    const PushRequest *request = push->request;
    PushMark found;
    push->own = text_equal(push->expected, request->pushed_commit);
    if (push->own || !*push->expected ||
        !commit_mark(&push->git, &push->forges->author, push->expected, &found)) {
        return;
    }
    push->own = push->arrived = found.time_s == request->time_s && text_equal(found.tree, tree);
    EACH (mark, request->unconfirmed) {
        push->own |=
            found.time_s == mark->time_s && (!*mark->tree || text_equal(found.tree, mark->tree));
    }
}

static bool is_below(const Push *push, const char *commit, Strings heads) {
    EACH (head, heads) {
        if (git_is_ancestor(&push->git, commit, *head)) {
            return true;
        }
    }
    return false;
}

/* Whether all that the branch has beyond `heads` is the session's own to undo or replace. */
static bool may_leave_behind(const Push *push, Strings heads) {
    const char *kept = push->request->kept_commit;
    return push->own && (!*kept || is_below(push, kept, heads));
}

/* Lists the committers of what the branch has beyond `heads`, or of what only it has. */
static bool list_beyond(const Push *push, Strings heads, bool only_its_own, Slice *addresses) {
    Arena *arena = push->git.arena;
    Strings args = STRINGS("log", "--format=%ce", push->expected, "--not");
    strings_extend(arena, &args, heads);
    if (only_its_own) {
        strings_extend(
            arena, &args,
            STRINGS(arena_printf(arena, "--exclude=%s", push->request->branch), "--branches"));
    }
    strings_add(arena, &args, "--");
    return git_run(&push->git, args, addresses, IGNORE_ERROR);
}

/* If the branch has merged its base since `heads`, their files on top would revert the base. */
static bool may_build_on(const Push *push, Strings heads) {
    Slice all;
    Slice own;
    return list_beyond(push, heads, false, &all) && list_beyond(push, heads, true, &own) &&
           all.len == own.len;
}

/* The session's record is not the only guard: a commit that is replaced must bear our address. */
static bool replaces_only_ours(const Push *push, Strings heads) {
    Slice addresses;
    Strings spared = {0};
    strings_extend(push->git.arena, &spared, heads);
    /* What a forced push has dropped from the base was never the branch's own. */
    if (!push->request->adopted && *git_commit_of(&push->git, push->request->pushed_base)) {
        strings_add(push->git.arena, &spared, push->request->pushed_base);
    }
    if (!list_beyond(push, spared, true, &addresses)) {
        return false;
    }
    while (addresses.len) {
        if (!author_has_address(&push->forges->author, slice_split(&addresses, '\n'))) {
            return false;
        }
    }
    return true;
}

/* Whether `heads` would bring back what somebody's forced push has taken off the branch. */
static bool restores_dropped(const Push *push, Strings heads) {
    const PushRequest *request = push->request;
    const char *known = *request->pushed_commit ? request->pushed_commit : request->kept_commit;
    return *push->expected && !push->own && is_below(push, known, heads) &&
           !git_is_ancestor(&push->git, known, push->expected);
}

/*
 * Chooses the parents of what is left uncommitted. If the agent has made commits that leave the
 * branch's own behind, as by a rebase, they replace those. Otherwise the branch is built on.
 */
static bool choose_parents(Push *push, Strings heads, Strings *parents, Error *err) {
    Arena *arena = push->git.arena;
    bool follows = !*push->expected || is_below(push, push->expected, heads);
    bool replaces = !follows && (push->range.commits.count > 0 || !may_build_on(push, heads));
    bool may_replace = replaces && !push->request->direct && replaces_only_ours(push, heads);
    if (restores_dropped(push, heads) ||
        (!follows && (!may_leave_behind(push, heads) || replaces != may_replace))) {
        return fail(err, ERR_BRANCH_MOVED,
                    "somebody else has pushed to it (it is at %.12s), and Outboard does not "
                    "overwrite commits",
                    push->expected);
    }
    bool builds_on = !follows && !replaces;
    if (builds_on) {
        strings_add(arena, parents, push->expected);
    }
    EACH (head, heads) {
        if (!builds_on || !git_is_ancestor(&push->git, *head, push->expected)) {
            strings_add(arena, parents, range_published(&push->range, *head));
        }
    }
    return true;
}

/* Files that have no history in common with the base are taken to be made from what was pushed. */
static Strings heads_of(const Push *push) {
    const PushRequest *request = push->request;
    bool was_pushed = *push->expected && *git_commit_of(&push->git, request->pushed_commit);
    const char *start = was_pushed ? request->pushed_commit : request->base_commit;
    Strings heads = {0};
    strings_add(push->git.arena, &heads, *request->head ? request->head : start);
    if (*request->merge_head) {
        strings_add(push->git.arena, &heads, request->merge_head);
    }
    return heads;
}

/* Makes the commits that are to be pushed. */
static bool compose(Push *push, Error *err) {
    const PushRequest *request = push->request;
    const Git *git = &push->git;
    if (!repo_may_publish(request->repo, push->forges->settings, err) ||
        !gain_access(push, ACCESS_READ, &push->remote, err)) {
        return false;
    }
    const char *default_branch = mirror_lend(push->mirrors, git, err);
    if (!default_branch || !may_push_to(push, default_branch, err) || !check_base(push, err)) {
        return false;
    }
    const char *tree = request->tree;
    if ((*request->bundle && !admit_bundle(push, err)) ||
        !submodules_link(git, request, &tree, err)) {
        return false;
    }
    push->expected = git_branch_head(git, request->branch);
    recognise_branch(push, tree);
    if (push->arrived) {
        push->commit = push->expected;
        return true;
    }
    Strings heads = heads_of(push);
    Strings parents = {0};
    if (!range_remake(&push->range, heads, err) || !choose_parents(push, heads, &parents, err)) {
        return false;
    }
    REQUIRE(parents.count > 0);
    push->commit = parents.items[0];
    if (parents.count == 1 && text_equal(tree_of(push, push->commit), tree)) {
        return true;
    }
    if (!range_add(&push->range, tree, parents, err)) {
        return false;
    }
    push->commit = push->range.commits.items[push->range.commits.count - 1].commit;
    return true;
}

/* The commit that a reader of the push would compare it with. */
static const char *parent_of(const Push *push) {
    bool follows = git_is_ancestor(&push->git, push->expected, push->commit);
    return follows ? push->expected : push->request->base_commit;
}

static bool inspect(Push *push, Error *err) {
    Strings commits = {0};
    EACH (made, push->range.commits) {
        strings_add(push->git.arena, &commits, made->commit);
    }
    return range_scan(&push->range, err) && lfs_gather(&push->lfs, commits, err);
}

static bool send_commits(Push *push, Error *err) {
    const char *approved = push->request->approved_commit;
    if (text_equal(push->expected, push->commit)) {
        return true;
    }
    if (*approved && !text_equal(approved, push->commit)) {
        return fail(err, ERR_APPROVAL_STALE, "the branch has changed since %.12s was approved",
                    approved);
    }
    GitRemote writable;
    if (push->lfs.ids.count && (!gain_access(push, ACCESS_PUSH, &writable, err) ||
                                !lfs_upload(&push->lfs, &writable, err))) {
        return false;
    }
    CommitPush sent = {push->commit, parent_of(push), push->request->branch, push->expected};
    if (!commit_push(&push->git, push->forges, push->job, sent, err)) {
        return false;
    }
    mirror_take_pushed(push->mirrors, &push->git, sent.commit, push->request->branch);
    return true;
}

/* The commits of this request are known by their time, also when an earlier attempt pushed them. */
static bool report(const Push *push, PushResult *out, Error *err) {
    const PushRequest *request = push->request;
    Arena *arena = push->git.arena;
    *out = (PushResult){push->commit, text_equal(push->expected, push->commit) && !push->arrived,
                        push->own ? "" : push->expected};
    if (!push->arrived) {
        EACH (made, push->range.commits) {
            *ARRAY_PUSH(arena, &out->commits) = (PushedCommit){made->commit, made->message.data};
        }
    } else {
        Slice log;
        if (!git_run(&push->git,
                     STRINGS("log", "-z", "--reverse", "--format=%H%n%B",
                             arena_printf(arena, "--since=@%" PRId64, request->time_s),
                             push->commit, arena_printf(arena, "^%s", request->base_commit), "--"),
                     &log, err)) {
            return false;
        }
        for (Slice entry; (entry = slice_split(&log, '\0')).len;) {
            const char *commit = arena_text(arena, slice_split(&entry, '\n'));
            *ARRAY_PUSH(arena, &out->commits) = (PushedCommit){commit, arena_text(arena, entry)};
        }
    }
    EACH (made, out->commits) {
        SCOPED(Buf) shown = {0};
        utf8_printable(&shown, utf8_head(slice_of(made->message), SHOWN_MESSAGE_MAX_BYTES));
        made->message = arena_text(arena, buf_slice(&shown));
    }
    return true;
}

/* Each commit is shown, so that nothing can hide in one which a later one undoes. */
static bool describe(const Push *push, Proposal *out, Error *err) {
    const Git *git = &push->git;
    const char *path = path_join(git->arena, git->folder, "patch");
    const char *parent = parent_of(push);
    bool is_one = push->range.commits.count <= 1 &&
                  (push->range.commits.count == 0 || push->range.commits.items->parents.count == 1);
    Strings showing =
        is_one ? STRINGS("diff-tree", "-r", "-M", "--patch", "--binary", parent, push->commit)
               : STRINGS("log", "--reverse", "--topo-order", "-M", "--cc", "--binary", push->commit,
                         "--not", "--all", "--");
    /* Git refuses `--output` when it comes to a merge. */
    SCOPED(Fd) file = file_open(path, O_WRONLY | O_CREAT, 0600, err);
    Git saving = *git;
    saving.output_fd = file;
    Slice summary;
    struct stat patch = {0};
    if (file < 0 ||
        !git_run(git,
                 STRINGS("-c", "core.quotePath=false", "diff-tree", "-r", "-M", "--stat=100",
                         "--stat-count=30", parent, push->commit),
                 &summary, err) ||
        !git_run(&saving, showing, NULL, err) || !lfs_show(&push->lfs, file, err)) {
        return false;
    }
    if (path_stat(path, &patch) && patch.st_size > PATCH_MAX_BYTES) {
        return fail(err, ERR_TOO_LARGE, "their patch is over %ld MiB", PATCH_MAX_BYTES / MIB);
    }
    *out = (Proposal){push->commit, parent,
                      blob_save_file(push->mirrors->blobs, path, git->arena, err),
                      utf8_head(summary, SUMMARY_MAX_BYTES)};
    SCOPED(Buf) messages = {0};
    EACH (made, push->range.commits) {
        buf_add_text(&messages, messages.len ? "\n" : "");
        utf8_printable(&messages, made->message);
    }
    out->message = arena_text(git->arena, utf8_head(buf_slice(&messages), SHOWN_MESSAGE_MAX_BYTES));
    return out->patch != NULL;
}

/* Pushes, unless it is only a `proposal` that is wanted. */
static bool carry_out(Push *push, const Scrubber *redactor, PushResult *result, Proposal *proposal,
                      Error *err) {
    REQUIRE(result || proposal);
    Arena *arena = &push->job->arena;
    push->git = (Git){arena, mirrors_scratch_path(push->mirrors, arena), &push->remote};
    push->range = (Range){&push->git, &push->forges->author, push->request, redactor};
    push->lfs = (LfsPush){push->mirrors, &push->git, redactor};
    bool done = compose(push, err) && inspect(push, err) &&
                (!proposal || describe(push, proposal, err)) &&
                (!result || (report(push, result, err) && send_commits(push, err)));
    path_remove(push->git.folder, IGNORE_ERROR);
    if (!done) {
        return error_wrap(err,
                          "the changes are in the session's diff, but could not be pushed to %s",
                          push->request->branch);
    }
    return true;
}

bool push_commits(Mirrors *mirrors, Forges *forges, const PushRequest *request,
                  const Scrubber *redactor, Job *job, PushResult *out, Error *err) {
    return carry_out(&(Push){mirrors, forges, request, job}, redactor, out, NULL, err);
}

bool propose_commits(Mirrors *mirrors, Forges *forges, const PushRequest *request,
                     const Scrubber *redactor, Job *job, Proposal *out, Error *err) {
    return carry_out(&(Push){mirrors, forges, request, job}, redactor, NULL, out, err);
}
