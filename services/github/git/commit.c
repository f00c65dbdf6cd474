#include "services/github/git/commit.h"

#include "proto/repo.h"

#include <inttypes.h>

static bool add_signature(Buf *out, const SshKey *key, Slice unsigned_commit, Error *err) {
    SCOPED(Buf) signature = {0};
    if (!ssh_sign(&signature, key, "git", unsigned_commit, err)) {
        return false;
    }
    buf_add(out, S("gpgsig"));
    for (Slice rest = buf_slice(&signature); rest.len;) {
        Slice line = slice_split(&rest, '\n');
        buf_printf(out, " %.*s\n", SLICE_ARG(line));
    }
    return true;
}

static bool sign(Git git, const SshKey *key, Slice *id, Error *err) {
    Git exact = git;
    exact.untrimmed = true;
    Slice plain;
    if (!git_run(&exact, STRINGS("cat-file", "commit", id->data), &plain, err)) {
        return false;
    }
    size_t headers_len = slice_find(plain, S("\n\n")) + 1;
    SCOPED(Buf) text = {0};
    buf_add(&text, slice_head(plain, headers_len));
    if (!add_signature(&text, key, plain, err)) {
        return false;
    }
    buf_add(&text, slice_skip(plain, headers_len));
    git.input = buf_slice(&text);
    return git_run(&git, STRINGS("hash-object", "-t", "commit", "-w", "--stdin"), id, err);
}

bool commit_make(const Git *git, const Author *author, CommitParts parts, const char **commit,
                 Error *err) {
    Arena *arena = git->arena;
    Git making = *git;
    EACH (who, STRINGS("GIT_AUTHOR", "GIT_COMMITTER")) {
        strings_extend(
            arena, &making.env,
            STRINGS(arena_printf(arena, "%s_NAME=%s", *who, author->name),
                    arena_printf(arena, "%s_EMAIL=%s", *who, author->email),
                    arena_printf(arena, "%s_DATE=@%" PRId64 " +0000", *who, parts.time_s)));
    }
    making.input = slice_of(parts.message);
    Strings args = STRINGS("commit-tree", parts.tree);
    if (parts.parent) {
        strings_extend(arena, &args, STRINGS("-p", parts.parent));
    }
    Slice id;
    if (!git_run(&making, args, &id, err) || (author->key && !sign(*git, author->key, &id, err))) {
        return false;
    }
    *commit = id.data;
    return true;
}

/* Git trims the punctuation off a name, so only the address is compared. */
static bool is_by(Slice line, const char *email, Arena *arena) {
    return slice_contains(line, slice_of(arena_printf(arena, " <%s> ", email))) ||
           slice_contains(line, S(" " COMMITTER_NAME " <" COMMITTER_EMAIL "> "));
}

bool commit_is_ours(const Git *git, const Author *author, const char *commit, const char *parent) {
    Slice rest;
    if (!commit_fetch(git, commit, 1, IGNORE_ERROR) ||
        !git_run(git, STRINGS("cat-file", "commit", commit), &rest, IGNORE_ERROR)) {
        return false;
    }
    slice_split(&rest, '\n');
    bool ours = slice_is(slice_split(&rest, '\n'), arena_printf(git->arena, "parent %s", parent));
    EACH (role, STRINGS("author ", "committer ")) {
        Slice line = slice_split(&rest, '\n');
        ours &= slice_starts_with(line, slice_of(*role)) &&
                is_by(line, author->email, git->arena) && slice_ends_with(line, S(" +0000"));
    }
    return ours;
}

bool commit_fetch(const Git *git, const char *commit, int64_t depth, Error *err) {
    Strings options =
        STRINGS("--quiet", "--no-tags", arena_printf(git->arena, "--depth=%" PRId64, depth));
    Strings ref = STRINGS(arena_printf(git->arena, "%s:refs/known/%s", commit, commit));
    return git_transfer(git, "fetch", options, ref, NULL, err);
}
