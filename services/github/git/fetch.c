#include "services/github/git/fetch.h"

#include "services/github/git/bundle.h"
#include "services/github/git/environment.h"
#include "services/github/git/submodules.h"
#include "services/shared/repo.h"

#include <string.h>

/* A commit that no branch has, such as the head of a fork, is asked for by its id. */
static bool fetch_exactly(const Git *git, const char *commit, Error *err) {
    Strings ref = STRINGS(arena_printf(git->arena, "+%s:" BUNDLE_REF, commit));
    if (git_transfer(git, "fetch", STRINGS("--quiet", "--no-tags"), ref, NULL, err)) {
        return true;
    }
    if (error_is(err, ERR_GIT) || error_is(err, ERR_BASE_REWRITTEN)) {
        return fail(err, ERR_BASE_NOT_FOUND, "cannot fetch commit %s of %s: %s", commit,
                    git->remote->name, err->message);
    }
    return false;
}

bool git_may_name_commit(const char *name) {
    return name[strspn(name, "0123456789abcdefABCDEF")] == '\0';
}

/* A pull request needs a branch to go to, so work on a tag or a commit goes to the default one. */
static bool resolve_pin(const Git *git, const char *name, const char *default_branch,
                        FetchResult *out, Error *err) {
    out->commit = git_commit_of(git, arena_printf(git->arena, "refs/tags/%s", name));
    if (!*out->commit && git_may_name_commit(name)) {
        out->commit = object_id_valid(slice_of(name)) && fetch_exactly(git, name, IGNORE_ERROR)
                          ? git_commit_of(git, BUNDLE_REF)
                          : git_commit_of(git, name);
    }
    if (!*out->commit) {
        return fail(err, ERR_BASE_NOT_FOUND,
                    "%s has no branch \"%s\", and no such tag or commit; its default is \"%s\"",
                    git->remote->name, name, default_branch);
    }
    out->base = default_branch;
    out->pinned = true;
    return true;
}

/* Sets the result's base and commits. */
static bool resolve(const Git *git, const char *default_branch, const FetchRequest *request,
                    FetchResult *out, Error *err) {
    Slice any_branch;
    if (!git_run(git, STRINGS("for-each-ref", "--count=1", "refs/heads"), &any_branch, err)) {
        return false;
    }
    bool updating = !text_empty(request->branch);
    out->base = *request->base ? request->base : default_branch;
    out->branch_commit = updating ? git_branch_head(git, request->branch) : "";
    bool is_own_base = updating && text_equal(request->branch, out->base);
    out->upstream =
        is_own_base && branch_name_valid(slice_of(default_branch)) ? default_branch : "";
    if (!text_empty(request->commit)) {
        out->commit = request->commit;
        out->base = *out->base ? out->base : "main";
        return fetch_exactly(git, request->commit, err);
    }
    out->commit = *out->base ? git_branch_head(git, out->base) : "";
    out->on_default = text_equal(out->base, default_branch);
    if (!*out->commit && (updating || any_branch.len == 0)) {
        out->base = *out->base ? out->base : "main";
        out->commit = EMPTY_TREE;
    } else if (!*out->commit && *request->base &&
               !resolve_pin(git, request->base, default_branch, out, err)) {
        return false;
    }
    if (!*out->commit || !branch_name_valid(slice_of(out->base))) {
        return fail(err, ERR_BASE_NOT_FOUND, "%s has no default branch; name a branch as `base`",
                    git->remote->name);
    }
    return true;
}

static bool answer(const Mirrors *mirrors, const Git *git, const char *default_branch,
                   const FetchRequest *request, FetchResult *out, Error *err) {
    FetchResult result = {0};
    if (!resolve(git, default_branch, request, &result, err)) {
        return false;
    }
    result.base_head = git_branch_head(git, *result.upstream ? result.upstream : result.base);
    const char *newest = *result.branch_commit ? result.branch_commit : result.commit;
    bool starts = text_empty(request->branch);
    Slice tree;
    if (!git_run(git, STRINGS("rev-parse", arena_printf(git->arena, "%s^{tree}", newest)), &tree,
                 err) ||
        (request->lists_submodules &&
         !submodules_list(git, newest, mirrors->settings, &result, err)) ||
        !environment_read(git, newest, starts, mirrors->settings, &result, err) ||
        !bundle_make(mirrors, git, request, default_branch, &result, err)) {
        return false;
    }
    result.tree = tree.data;
    *out = result;
    return true;
}

bool fetch_by_copy(const Mirrors *mirrors, const Git *git, const FetchRequest *request,
                   FetchResult *out, Error *err) {
    RemoteRefs refs;
    return mirror_copy(git, &refs, err) &&
           answer(mirrors, git, refs.default_branch, request, out, err);
}

/* Sessions that start together ask the same of the same refs, and so share one answer. */
static bool answer_in_turn(MirrorTurn *turn, const FetchRequest *request, FetchResult *out,
                           Error *err) {
    const Mirrors *mirrors = turn->mirrors;
    Arena *arena = turn->git.arena;
    if (!mirror_update(turn, err)) {
        return false;
    }
    MirrorNote *note = turn->note;
    Slice asked = wire_encode_in(arena, JOB_GIT_FETCH.request, request);
    if (note->answer.len && slice_equal(asked, buf_slice(&note->question))) {
        const FetchResult *known = wire_decode(arena, &WIRE_FETCH_RESULT,
                                               arena_copy(arena, buf_slice(&note->answer)), err);
        if (known && bundle_renew(mirrors, known)) {
            *out = *known;
            return true;
        }
    }
    if (!answer(mirrors, &turn->git, turn->default_branch, request, out, err)) {
        return false;
    }
    buf_set(&note->question, asked);
    buf_set(&note->answer, wire_encode_in(arena, &WIRE_FETCH_RESULT, out));
    return true;
}

bool fetch_by_mirror(Mirrors *mirrors, const GitRemote *remote, const FetchRequest *request,
                     Arena *arena, FetchResult *out, Error *err) {
    SCOPED(MirrorTurn) turn = {0};
    return mirror_await_turn(mirrors, remote, arena, &turn, err) &&
           (answer_in_turn(&turn, request, out, err) ||
            (mirror_discard_if_damaged(&turn, err) && answer_in_turn(&turn, request, out, err)));
}
