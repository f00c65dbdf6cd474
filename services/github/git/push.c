#include "services/github/git/push.h"

#include "common/io/file.h"
#include "services/github/git/commit.h"
#include "services/github/git/scan.h"
#include "services/github/git/submodules.h"
#include "services/shared/repo.h"

#include <unistd.h>

#define BUNDLE_HEADER_MAX_BYTES (4 * KIB)
#define SUMMARY_MAX_BYTES (4 * KIB)

typedef struct {
    const Mirrors *mirrors;
    Forges *forges;
    const PushRequest *request;
    const Scrubber *redactor;
    Job *job;
    GitRemote remote;
    Git git;              /* It works in the quarantine. */
    const char *expected; /* The remote's branch is at this commit. */
    const char *tree;
    const char *parent;
    const char *commit;
} Push;

static bool gain_access(Push *push, Error *err) {
    const char *repo = push->request->repo;
    return forge_of(push->forges, repo)
        ->remote(push->forges, repo, ACCESS_READ, push->git.arena, &push->remote, err);
}

static bool write_file(const Git *git, const char *name, const char *line, Error *err) {
    return file_replace(path_join(git->arena, git->folder, name),
                        slice_of(arena_printf(git->arena, "%s\n", line)), 0600, FILE_SURVIVES_CRASH,
                        err);
}

/* It borrows the mirror's objects if the base is among them, and needs no history before that. */
static bool make_quarantine(Push *push, Error *err) {
    const Git *git = &push->git;
    const char *base = push->request->base_commit;
    Git mirror = {git->arena, mirror_path(push->mirrors, &push->remote, git->arena)};
    if (!git_run(git, STRINGS("init", "--quiet", "--bare", "--template="), NULL, err)) {
        return false;
    }
    if (!git_run(&mirror, STRINGS("cat-file", "-e", base), NULL, IGNORE_ERROR)) {
        return commit_fetch(git, base, 1, err);
    }
    return write_file(git, "objects/info/alternates",
                      path_join(git->arena, mirror.folder, "objects"), err) &&
           write_file(git, "shallow", base, err) &&
           git_run(git, STRINGS("update-ref", "refs/known/base", base), NULL, err);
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

static bool make_commit(const Push *push, const char *parent, const char **commit, Error *err) {
    const PushRequest *request = push->request;
    return commit_make(&push->git, &push->forges->author,
                       (CommitParts){push->tree, parent, request->message, request->time_s}, commit,
                       err);
}

static bool send_commit(Push *push, Error *err) {
    const Git *git = &push->git;
    const char *commit = push->commit;
    const char *approved = push->request->approved_commit;
    if (text_equal(push->expected, commit)) {
        return true;
    }
    if (*approved && !text_equal(approved, commit)) {
        return fail(err, ERR_APPROVAL_STALE, "the branch has changed since %.12s was approved",
                    approved);
    }
    return commit_push(git, push->forges, push->job,
                       (CommitPush){commit, push->parent, push->request->branch, push->expected},
                       err);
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

static bool has_tree(const Push *push, const char *commit) {
    Slice tree;
    return git_run(&push->git,
                   STRINGS("rev-parse", arena_printf(push->git.arena, "%s^{tree}", commit)), &tree,
                   IGNORE_ERROR) &&
           slice_is(tree, push->tree);
}

static bool was_sent(const Push *push, const PushMark *found) {
    bool sent = found->time_s == push->request->time_s && text_equal(found->tree, push->tree);
    EACH (mark, push->request->unconfirmed) {
        sent |=
            found->time_s == mark->time_s && (!*mark->tree || text_equal(found->tree, mark->tree));
    }
    return sent;
}

/*
 * The branch is not where it was left. Only a push of this session's may be built on: the tree
 * lacks the work of any other, Outboard's own included, and would undo it.
 */
static bool follow_head(Push *push, const char *head, Error *err) {
    if (!commit_fetch(&push->git, head, 1, err)) {
        return false;
    }
    PushMark found;
    if (!commit_mark(&push->git, &push->forges->author, head, &found) || !was_sent(push, &found)) {
        return fail(err, ERR_BRANCH_MOVED,
                    "somebody else has pushed to it (it is at %.12s), and "
                    "Outboard does not overwrite commits",
                    head);
    }
    if (text_equal(found.tree, push->tree)) {
        push->commit = head;
        return true;
    }
    push->parent = head;
    return make_commit(push, head, &push->commit, err);
}

/* Makes the commit that is to be pushed. */
static bool compose(Push *push, Error *err) {
    const PushRequest *request = push->request;
    const Git *git = &push->git;
    RemoteHeads heads;
    if (!repo_may_publish(request->repo, push->forges->settings, err) || !gain_access(push, err) ||
        !make_quarantine(push, err) || !git_remote_heads(git, request->branch, &heads, err)) {
        return false;
    }
    if (!may_push_to(push, heads.default_branch, err)) {
        return false;
    }
    /* A branch that has been deleted, as after a merge, is made again from the base. */
    const char *parent =
        *request->pushed_commit && *heads.commit ? request->pushed_commit : request->base_commit;
    push->tree = request->tree;
    if ((*request->bundle && !admit_bundle(push, err)) ||
        !submodules_link(git, request, &push->tree, err) ||
        (parent != request->base_commit && !commit_fetch(git, parent, 1, err)) ||
        !make_commit(push, parent, &push->commit, err)) {
        return false;
    }
    push->parent = parent;
    push->expected = heads.commit;
    if (text_equal(heads.commit, parent)) {
        push->commit = request->links.count && has_tree(push, parent) ? parent : push->commit;
        return true;
    }
    return !*heads.commit || text_equal(heads.commit, push->commit) ||
           follow_head(push, heads.commit, err);
}

static bool describe(const Push *push, Proposal *out, Error *err) {
    const Git *git = &push->git;
    const char *path = path_join(git->arena, git->folder, "patch");
    Slice summary;
    struct stat patch = {0};
    if (!git_run(git,
                 STRINGS("-c", "core.quotePath=false", "diff-tree", "-r", "-M", "--stat=100",
                         "--stat-count=30", push->parent, push->commit),
                 &summary, err) ||
        !git_run(git,
                 STRINGS("diff-tree", "-r", "-M", "--patch", "--binary", "--output", path,
                         push->parent, push->commit),
                 NULL, err)) {
        return false;
    }
    if (path_stat(path, &patch) && patch.st_size > PATCH_MAX_BYTES) {
        return fail(err, ERR_TOO_LARGE, "their patch is over %ld MiB", PATCH_MAX_BYTES / MIB);
    }
    *out = (Proposal){push->commit, push->parent,
                      blob_save_file(push->mirrors->blobs, path, git->arena, err),
                      utf8_head(summary, SUMMARY_MAX_BYTES)};
    return out->patch != NULL;
}

/* Pushes, unless it is only a `proposal` that is wanted. */
static bool run_push(Push *push, Proposal *proposal, Error *err) {
    Arena *arena = &push->job->arena;
    push->git = (Git){arena, mirrors_scratch_path(push->mirrors, arena), &push->remote};
    bool done = compose(push, err) &&
                scan_commit(&push->git, push->redactor, push->parent, push->commit, err) &&
                (proposal ? describe(push, proposal, err) : send_commit(push, err));
    path_remove(push->git.folder, IGNORE_ERROR);
    return done || error_wrap(err,
                              "the changes are in the session's diff, but could not be pushed "
                              "to %s",
                              push->request->branch);
}

bool push_tree(const Mirrors *mirrors, Forges *forges, const PushRequest *request,
               const Scrubber *redactor, Job *job, PushResult *out, Error *err) {
    Push push = {mirrors, forges, request, redactor, job};
    bool pushed = run_push(&push, NULL, err);
    out->commit = push.commit;
    return pushed;
}

bool propose_tree(const Mirrors *mirrors, Forges *forges, const PushRequest *request,
                  const Scrubber *redactor, Job *job, Proposal *out, Error *err) {
    return run_push(&(Push){mirrors, forges, request, redactor, job}, out, err);
}
