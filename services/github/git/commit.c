#include "services/github/git/commit.h"

#include "common/io/fault.h"
#include "services/github/forges/signing.h"
#include "services/shared/repo.h"

#include <inttypes.h>

bool commit_make(const Git *git, const Author *author, CommitParts parts, const char **commit,
                 Error *err) {
    Arena *arena = git->arena;
    Git making = *git;
    const char *date = arena_printf(arena, "%" PRId64 " +0000", parts.time_s);
    making.env = STRINGS(
        arena_printf(arena, "GIT_AUTHOR_NAME=%s", author->name),
        arena_printf(arena, "GIT_AUTHOR_EMAIL=%s", author->email),
        arena_printf(arena, "GIT_AUTHOR_DATE=@%s", parts.author_date ? parts.author_date : date),
        arena_printf(arena, "GIT_COMMITTER_NAME=%s", author->name),
        arena_printf(arena, "GIT_COMMITTER_EMAIL=%s", author->email),
        arena_printf(arena, "GIT_COMMITTER_DATE=@%s", date));
    making.input = slice_of(parts.message);
    Strings args = STRINGS("commit-tree", parts.tree);
    if (parts.parent) {
        strings_extend(arena, &args, STRINGS("-p", parts.parent));
    }
    EACH (parent, parts.more_parents) {
        strings_extend(arena, &args, STRINGS("-p", *parent));
    }
    if (author->signing_key) {
        making.signing_key = author->signing_key;
        strings_add(arena, &args, "--gpg-sign=" SIGNING_KEY_PATH);
        /* Git hands the commit to ssh-keygen in a temporary file, and /tmp may be read-only. */
        strings_add(arena, &making.env, arena_printf(arena, "TMPDIR=%s", git->folder));
    }
    Slice id;
    if (!git_run(&making, args, &id, err)) {
        return false;
    }
    *commit = id.data;
    return true;
}

/* Git trims the punctuation off a name, so only the address is compared. */
bool author_has_address(const Author *author, Slice email) {
    return slice_is(email, author->email) || slice_is(email, COMMITTER_EMAIL);
}

bool commit_mark(const Git *git, const Author *author, const char *commit, PushMark *out) {
    Slice rest;
    if (!git_run(git, STRINGS("log", "-1", "--format=%ae%n%ce%n%T%n%ct", commit), &rest,
                 IGNORE_ERROR) ||
        !author_has_address(author, slice_split(&rest, '\n')) ||
        !author_has_address(author, slice_split(&rest, '\n'))) {
        return false;
    }
    out->tree = arena_text(git->arena, slice_split(&rest, '\n'));
    return slice_to_int(rest, &out->time_s);
}

bool commit_fetch(const Git *git, const char *commit, int64_t depth, Error *err) {
    Strings options =
        STRINGS("--quiet", "--no-tags", arena_printf(git->arena, "--depth=%" PRId64, depth));
    Strings ref = STRINGS(arena_printf(git->arena, "%s:refs/known/%s", commit, commit));
    return git_transfer(git, "fetch", options, ref, NULL, err);
}

/*
 * The remote cannot tell a late push from a timely one if the branch has been deleted since, or
 * was never made. So git starts only while the job is certain to be ours.
 */
static bool push_once(const Git *git, Job *job, const CommitPush *push, Error *err) {
    Deadline held;
    if (!job_confirm(job, &held, err)) {
        return false;
    }
    Git timely = *git;
    timely.start_by = &held;
    const char *ref = arena_printf(git->arena, "refs/heads/%s", push->branch);
    /* Whoever composed the commit has made sure that only Outboard's own are replaced, if any. */
    const char *lease = arena_printf(git->arena, "--force-with-lease=%s:%s", ref, push->expected);
    FAULT_POINT("before-effect", job->envelope.kind);
    if (!git_transfer(&timely, "push", STRINGS("--quiet", lease),
                      STRINGS(arena_printf(git->arena, "%s:%s", push->commit, ref)), NULL, err)) {
        if (error_is(err, ERR_SYSTEM) && deadline_left_ms(held) == 0) {
            return fail_transient(err, ERR_LOST, "the worker was held up past its lease");
        }
        return false;
    }
    FAULT_POINT("after-effect", job->envelope.kind);
    return true;
}

static bool push_with(const Git *git, Forges *forges, Job *job, const CommitPush *push,
                      Access access, Error *err) {
    const char *repo = git->remote->name;
    GitRemote remote;
    if (!forge_of(forges, repo)->remote(forges, repo, access, git->arena, &remote, err)) {
        return false;
    }
    Git allowed = *git;
    allowed.remote = &remote;
    while (!push_once(&allowed, job, push, err)) {
        if (!token_await_acceptance(&remote.age, err)) {
            return false;
        }
    }
    return true;
}

/*
 * GitHub also asks for the `workflows` permission if a commit merely holds a workflow file that no
 * branch has any longer. Only its refusal tells that, so the permission is not used until then.
 */
bool commit_push(const Git *git, Forges *forges, Job *job, CommitPush push, Error *err) {
    Slice touched;
    if (!git_run(git,
                 STRINGS("diff-tree", "--name-only", push.parent, push.commit, "--",
                         ".github/workflows"),
                 &touched, err)) {
        return false;
    }
    if (!touched.len) {
        bool pushed = push_with(git, forges, job, &push, ACCESS_PUSH, err);
        if (pushed || !error_is(err, ERR_WORKFLOW_REFUSED)) {
            return pushed;
        }
    }
    if (push_with(git, forges, job, &push, ACCESS_PUSH_WORKFLOWS, err)) {
        return true;
    }
    bool refused = error_is(err, ERR_WORKFLOW_REFUSED);
    if (refused || error_is(err, ERR_FORBIDDEN)) {
        error_reword(err, refused ? ERR_PUSH_REFUSED : ERR_FORBIDDEN, "%s: %s",
                     touched.len ? "the change touches .github/workflows"
                                 : "a workflow file has changed on the base since this work began; "
                                   "grant the permission, or have the agent merge the base",
                     err->message);
    }
    return false;
}
