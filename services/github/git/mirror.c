#include "services/github/git/mirror.h"

#include "common/io/file.h"
#include "proto/session/git_names.h"

#define TURN_WAIT_MS HOUR_MS

/* This lasts for as long as any job has its turn at the mirror, or waits for one. */
struct Mirror {
    Lock lock;
    size_t users;
    int64_t updates; /* So many have been begun. */
    /* The rest is of the last update that succeeded. */
    int64_t good_update;
    Digest credential;
    Digest refs;
    Buf default_branch;
    MirrorNote note;
};

bool mirrors_open(const Mirrors *mirrors, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *scratch = path_join(&arena, mirrors->folder, "scratch");
    path_remove(scratch, IGNORE_ERROR);
    /* The first release kept mirrors there, which have only the recent history of some branches. */
    path_remove(path_join(&arena, mirrors->folder, "mirrors"), IGNORE_ERROR);
    return folder_make(scratch, 0700, err) &&
           folder_make(path_join(&arena, mirrors->folder, "repos"), 0700, err);
}

const char *mirror_path(const Mirrors *mirrors, const GitRemote *remote, Arena *arena) {
    return arena_printf(arena, "%s/repos/%s.git", mirrors->folder,
                        sha256_hex(slice_of(remote->url), arena));
}

const char *mirrors_scratch_path(const Mirrors *mirrors, Arena *arena) {
    return path_join(arena, mirrors->folder, id_make(arena, "scratch/job", random_digest()));
}

/* Git's first protocol lists the refs in one request, where the second takes two. */
static bool list_remote(const Git *git, RemoteRefs *out, Buf *lines, Error *err) {
    Git listing = *git;
    listing.env = STRINGS("GIT_CONFIG_PARAMETERS='protocol.version=0'");
    Slice all;
    if (!git_transfer(&listing, "ls-remote", STRINGS("--symref"),
                      STRINGS("HEAD", "refs/heads/*", "refs/tags/*"), &all, err)) {
        return false;
    }
    *out = (RemoteRefs){"", sha256(all)};
    EACH_PART (line, all, '\n') {
        Slice name = line;
        Slice target = slice_split(&name, '\t');
        if (slice_take_prefix(&target, S("ref: "))) {
            if (slice_is(name, "HEAD") && slice_take_prefix(&target, S("refs/heads/"))) {
                out->default_branch = arena_text(git->arena, target);
            }
        } else if (line.len && !object_id_valid(target)) {
            return fail(err, ERR_GIT, "%s uses SHA-256 object ids, which are not supported",
                        git->remote->name);
        } else if ((slice_starts_with(name, S("refs/heads/")) ||
                    slice_starts_with(name, S("refs/tags/"))) &&
                   !slice_ends_with(name, S("^{}"))) {
            buf_printf(lines, "%.*s %.*s\n", SLICE_ARG(target), SLICE_ARG(name));
        }
    }
    return true;
}

/* The lines are as packed-refs has them. */
static bool list_own(const Git *git, Slice *lines, Error *err) {
    Git listing = *git;
    listing.untrimmed = true;
    return git_run(
        &listing,
        STRINGS("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags"),
        lines, err);
}

/* A local repository may be a shallow clone, and its mirror is then as shallow. */
bool mirror_copy(const Git *git, RemoteRefs *out, Error *err) {
    SCOPED(Buf) theirs = {0};
    Slice ours;
    if (!list_remote(git, out, &theirs, err)) {
        return false;
    }
    if (list_own(git, &ours, IGNORE_ERROR) && slice_equal(ours, buf_slice(&theirs))) {
        return true;
    }
    out->fetched = true;
    return git_init(git, err) &&
           git_transfer(
               git, "fetch", STRINGS("--quiet", "--no-tags", "--prune", "--update-shallow"),
               STRINGS("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"), NULL, err);
}

bool mirror_await_turn(Mirrors *mirrors, const GitRemote *remote, Arena *arena, MirrorTurn *turn,
                       Error *err) {
    Git git = {arena, mirror_path(mirrors, remote, arena), remote};
    Mirror *mirror = map_get(&mirrors->in_use, git.folder);
    if (!mirror) {
        mirror = NEW(Mirror);
        map_put(&mirrors->in_use, git.folder, mirror);
    }
    *turn = (MirrorTurn){mirrors, git, .note = &mirror->note, mirror, mirror->updates};
    /* Jobs that wait for one repository must not keep the worker from those of others. */
    OWNED(JobSource) widened = mirror->users++ ? source_widen(mirrors->jobs) : NULL;
    turn->held = lock_take(&mirror->lock, deadline_in(TURN_WAIT_MS), err);
    return turn->held != NULL;
}

void mirror_turn_end(MirrorTurn *turn) {
    Mirror *mirror = turn->mirror;
    if (turn->held) {
        semaphore_release(turn->held);
    }
    if (mirror && --mirror->users == 0) {
        map_remove(&turn->mirrors->in_use, turn->git.folder);
        buf_free(&mirror->default_branch);
        buf_free(&mirror->note.question);
        buf_free(&mirror->note.answer);
        free(mirror);
    }
}

bool mirror_update(MirrorTurn *turn, Error *err) {
    Mirror *mirror = turn->mirror;
    /* An update also proves that its credential may read the repository, and no other. */
    Digest credential = sha256(slice_of(turn->git.remote->authorization));
    if (mirror->good_update <= turn->updates_before ||
        !slice_equal(digest_slice(&credential), digest_slice(&mirror->credential))) {
        int64_t number = ++mirror->updates;
        RemoteRefs refs = {0};
        bool copied = mirror_copy(&turn->git, &refs, err);
        if (!copied || refs.fetched ||
            !slice_equal(digest_slice(&refs.digest), digest_slice(&mirror->refs))) {
            buf_clear(&mirror->note.answer);
        }
        mirror->good_update = copied ? number : 0;
        if (!copied) {
            return false;
        }
        mirror->credential = credential;
        mirror->refs = refs.digest;
        buf_set(&mirror->default_branch, slice_of(refs.default_branch));
    }
    turn->default_branch = arena_text(turn->git.arena, buf_slice(&mirror->default_branch));
    return true;
}

/* A crash can leave a lock file or worse, and starting afresh cures all of that. */
bool mirror_discard_if_damaged(MirrorTurn *turn, const Error *err) {
    if (!error_is(err, ERR_GIT) && !slice_contains(slice_of(err->message), S(".lock"))) {
        return false;
    }
    turn->mirror->good_update = 0;
    return path_remove(turn->git.folder, IGNORE_ERROR);
}

/* What no branch or tag has, such as the head of a pull request, is asked for by its id. */
bool mirror_provide(Mirrors *mirrors, const Git *git, Strings objects, Error *err) {
    Strings missing;
    if (git_missing(git, objects, &missing, IGNORE_ERROR) && missing.count == 0) {
        return true;
    }
    SCOPED(MirrorTurn) turn = {0};
    if (!mirror_await_turn(mirrors, git->remote, git->arena, &turn, err) ||
        !mirror_update(&turn, err) || !git_missing(git, objects, &missing, err)) {
        return false;
    }
    Git asking = *git;
    asking.input = git_lines(missing, git->arena);
    return missing.count == 0 ||
           git_transfer(&asking, "fetch", STRINGS("--quiet", "--no-tags", "--stdin"), (Strings){0},
                        NULL, err);
}

static bool write_file(const Git *git, const char *name, Slice content, Error *err) {
    return file_replace(path_join(git->arena, git->folder, name), content, 0600,
                        FILE_SURVIVES_CRASH, err);
}

const char *mirror_lend(Mirrors *mirrors, const Git *git, Error *err) {
    Arena *arena = git->arena;
    SCOPED(MirrorTurn) turn = {0};
    if (!mirror_await_turn(mirrors, git->remote, arena, &turn, err) ||
        !(mirror_update(&turn, err) ||
          (mirror_discard_if_damaged(&turn, err) && mirror_update(&turn, err)))) {
        return NULL;
    }
    Slice refs;
    SCOPED(Buf) shallow = {0};
    file_read(path_join(arena, turn.git.folder, "shallow"), &shallow, IGNORE_ERROR);
    bool lent = list_own(&turn.git, &refs, err) && git_init(git, err) &&
                write_file(git, "packed-refs", refs, err) &&
                write_file(git, "objects/info/alternates",
                           slice_of(arena_printf(arena, "%s/objects\n", turn.git.folder)), err) &&
                (shallow.len == 0 || write_file(git, "shallow", buf_slice(&shallow), err));
    return lent ? turn.default_branch : NULL;
}

void mirror_take_pushed(Mirrors *mirrors, const Git *git, const char *commit, const char *branch) {
    SCOPED(MirrorTurn) turn = {0};
    if (!mirror_await_turn(mirrors, git->remote, git->arena, &turn, IGNORE_ERROR)) {
        return;
    }
    buf_clear(&turn.note->answer);
    Git taking = {git->arena, turn.git.folder, &(GitRemote){git->remote->name, git->folder}};
    git_transfer(&taking, "fetch", STRINGS("--quiet", "--no-tags"),
                 STRINGS(arena_printf(git->arena, "+%s:refs/heads/%s", commit, branch)), NULL,
                 IGNORE_ERROR);
}

static bool would_conflict(const Git *git, const MergeTrial *trial, MergeTrialResult *out,
                           Error *err) {
    const char *base = git_branch_head(git, trial->base);
    const char *head = git_branch_head(git, trial->branch);
    *out = (MergeTrialResult){.base_gone = !*base, .branch_gone = !*head};
    if (trial->only_looks || !*base || !*head ||
        !git_run(git, STRINGS("merge-base", base, head), NULL, IGNORE_ERROR)) {
        return true;
    }
    /* Git fails for a conflict, and also if it is too old to know this option. */
    if (!git_run(git, STRINGS("merge-tree", "--write-tree", base, base), NULL, err)) {
        return error_wrap(err, "finding conflicts needs git 2.38 or later");
    }
    out->conflicts = !git_run(git, STRINGS("merge-tree", "--write-tree", base, head), NULL, err);
    return !out->conflicts || error_is(err, ERR_GIT);
}

bool mirror_try_merge(Mirrors *mirrors, const GitRemote *remote, const MergeTrial *trial,
                      Arena *arena, MergeTrialResult *out, Error *err) {
    Git git = {arena, mirrors_scratch_path(mirrors, arena), remote};
    bool tried = mirror_lend(mirrors, &git, err) && would_conflict(&git, trial, out, err);
    path_remove(git.folder, IGNORE_ERROR);
    return tried;
}
