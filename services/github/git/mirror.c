#include "services/github/git/mirror.h"

#include "common/base/dotenv.h"
#include "common/crypto/hash.h"
#include "common/io/file.h"
#include "proto/session/templates.h"
#include "services/github/git/submodules.h"
#include "services/shared/repo.h"

#include <inttypes.h>

#define LOCK_WAIT_MS HOUR_MS
#define SETTING_FILE_MAX_BYTES (64 * KIB)

bool mirrors_open(const Mirrors *mirrors, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *scratch = path_join(&arena, mirrors->folder, "scratch");
    path_remove(scratch, IGNORE_ERROR);
    return folder_make(scratch, 0700, err) &&
           folder_make(path_join(&arena, mirrors->folder, "mirrors"), 0700, err);
}

static const char *hashed(const char *name, Arena *arena) {
    Digest digest = sha256(slice_of(name));
    return digest_hex(&digest, arena);
}

const char *mirror_path(const Mirrors *mirrors, const GitRemote *remote, Arena *arena) {
    return arena_printf(arena, "%s/mirrors/%s.git", mirrors->folder, hashed(remote->url, arena));
}

const char *mirrors_scratch_path(const Mirrors *mirrors, Arena *arena) {
    return path_join(arena, mirrors->folder, id_make(arena, "scratch/job", random_digest()));
}

static bool choose_base(const Git *git, const char *asked, const char **base, Error *err) {
    const char *repo = git->remote->name;
    RemoteHeads heads;
    if (!git_remote_heads(git, asked, &heads, err)) {
        return false;
    }
    *base = *asked ? asked : heads.default_branch;
    if (*asked && !*heads.commit) {
        return fail(err, ERR_BASE_NOT_FOUND, "%s has no branch \"%s\"; its default is \"%s\"", repo,
                    asked, heads.default_branch);
    }
    if (!*heads.commit) {
        return fail(err, ERR_BASE_NOT_FOUND,
                    "%s has no commit on its default branch; push one first, "
                    "or name a `base`",
                    repo);
    }
    if (!object_id_valid(slice_of(heads.commit))) {
        return fail(err, ERR_GIT, "%s uses SHA-256 object ids, which are not supported", repo);
    }
    return branch_name_valid(slice_of(*base)) ||
           fail(err, ERR_BASE_NOT_FOUND, "%s is not on a branch; name a `base`", repo);
}

/* The commits that look like roots only because their parents were not fetched. */
static bool find_boundary(const Git *git, Strings *out, Error *err) {
    SCOPED(Buf) shallow = {0};
    Slice roots;
    if (!file_read(path_join(git->arena, git->folder, "shallow"), &shallow, err)) {
        return error_is(err, ERR_NOT_FOUND);
    }
    if (!git_run(git, STRINGS("rev-list", "--max-parents=0", BUNDLE_REF), &roots, err)) {
        return false;
    }
    while (roots.len) {
        Slice root = slice_split(&roots, '\n');
        if (slice_contains(buf_slice(&shallow), root)) {
            strings_add(git->arena, out, arena_text(git->arena, root));
        }
    }
    return true;
}

/* Sessions tend to start from the same commit, so the last bundle is remembered. */
static bool bundle(const Mirrors *mirrors, const Git *git, FetchResult *out, Error *err) {
    Arena *arena = git->arena;
    const char *memo_path = path_join(arena, git->folder, "last-bundle");
    SCOPED(Buf) contents = {0};
    buf_add_text(&contents, out->commit);
    EACH (commit, out->shallow) {
        buf_add_text(&contents, *commit);
    }
    SCOPED(Buf) memo = {0};
    file_read(memo_path, &memo, IGNORE_ERROR);
    Slice blob = buf_slice(&memo);
    if (slice_equal(slice_split(&blob, ' '), buf_slice(&contents))) {
        out->bundle = arena_text(arena, blob);
        if (blob_renew(mirrors->blobs, out->bundle)) {
            return true;
        }
    }
    const char *path = mirrors_scratch_path(mirrors, arena);
    bool saved =
        git_run(git, STRINGS("bundle", "create", "--quiet", path, BUNDLE_REF), NULL, err) &&
        (out->bundle = blob_save_file(mirrors->blobs, path, arena, err));
    path_remove(path, IGNORE_ERROR);
    if (saved) {
        buf_printf(&contents, " %s", out->bundle);
        file_replace(memo_path, buf_slice(&contents), 0600, FILE_SURVIVES_CRASH, IGNORE_ERROR);
    }
    return saved;
}

/* Values are ignored, so that a copy of a .env.example will do. */
static bool read_variables(Slice file, Arena *arena, Strings *out, Error *err) {
    Dotenv entries;
    if (!dotenv_parse(file, arena, &entries, err)) {
        return error_wrap(err, ".outboard/env");
    }
    EACH (entry, entries) {
        if (variable_name_valid(slice_of(entry->name))) {
            strings_add(arena, out, entry->name);
        }
    }
    return true;
}

/* Each line is "MODE TYPE ID SIZE<tab>PATH", with the size padded. */
static bool read_settings(const Git *git, FetchResult *out, Error *err) {
    Slice listing;
    if (!git_run(git,
                 STRINGS("ls-tree", "--long", BUNDLE_REF, "--", ".outboard/env", ".outboard/image",
                         ".outboard/setup.sh", ".outboard/start.sh"),
                 &listing, err)) {
        return false;
    }
    while (listing.len) {
        Slice path = slice_split(&listing, '\n');
        Slice size = slice_split(&path, '\t');
        size = slice_skip(size, slice_find(size, S(" blob ")));
        if (!slice_take_prefix(&size, S(" blob "))) {
            continue;
        }
        const char *id = arena_text(git->arena, slice_split(&size, ' '));
        int64_t bytes = 0;
        Slice file;
        out->setup = slice_ends_with(path, S("setup.sh")) ? id : out->setup;
        out->has_start |= slice_ends_with(path, S("start.sh"));
        if (slice_ends_with(path, S(".sh"))) {
            continue;
        }
        if (slice_to_int(slice_trim(size), &bytes) && bytes > SETTING_FILE_MAX_BYTES) {
            return fail(err, ERR_INVALID, "%.*s is over %ld bytes", SLICE_ARG(path),
                        SETTING_FILE_MAX_BYTES);
        }
        Git exact = *git;
        exact.untrimmed = true;
        if (!git_run(&exact, STRINGS("cat-file", "blob", id), &file, err) ||
            !(slice_ends_with(path, S("env"))
                  ? read_variables(file, git->arena, &out->variables, err)
                  : (out->image = image_reference_read(file, git->arena, err)) != NULL)) {
            return false;
        }
    }
    return true;
}

static bool fetch_exactly(const Git *git, Strings options, const char *commit, Error *err) {
    Strings ref = STRINGS(arena_printf(git->arena, "+%s:" BUNDLE_REF, commit));
    if (git_transfer(git, "fetch", options, ref, NULL, err)) {
        return true;
    }
    if (error_is(err, ERR_GIT)) {
        return fail(err, ERR_BASE_NOT_FOUND, "cannot fetch commit %s of %s: %s", commit,
                    git->remote->name, err->message);
    }
    return false;
}

bool mirror_refresh(const Mirrors *mirrors, const Git *git, const FetchRequest *request,
                    FetchResult *out, Error *err) {
    Arena *arena = git->arena;
    FetchResult result = {0};
    if (!choose_base(git, request->base, &result.base, err) ||
        !git_run(git, STRINGS("init", "--quiet", "--bare", "--template="), NULL, err)) {
        return false;
    }
    /* Each branch is kept under its hash, where "a" and "a/b" cannot collide. */
    Strings refs = STRINGS(
        arena_printf(arena, "+refs/heads/%s:refs/kept/%s", result.base, hashed(result.base, arena)),
        arena_printf(arena, "+refs/heads/%s:" BUNDLE_REF, result.base));
    Strings options =
        STRINGS("--quiet", "--no-tags",
                arena_printf(arena, "--depth=%" PRId64, mirrors->settings->clone_depth));
    Slice ids;
    if (!git_transfer(git, "fetch", options, refs, NULL, err) ||
        (!text_empty(request->commit) && !fetch_exactly(git, options, request->commit, err)) ||
        !git_run(git, STRINGS("rev-parse", BUNDLE_REF, BUNDLE_REF "^{tree}"), &ids, err)) {
        return false;
    }
    result.commit = arena_text(arena, slice_split(&ids, '\n'));
    result.tree = arena_text(arena, ids);
    if ((request->lists_submodules && !submodules_list(git, mirrors->settings, &result, err)) ||
        !read_settings(git, &result, err) || !find_boundary(git, &result.shallow, err) ||
        !bundle(mirrors, git, &result, err)) {
        return false;
    }
    *out = result;
    return true;
}

bool mirror_fetch(Mirrors *mirrors, const GitRemote *remote, const FetchRequest *request,
                  Arena *arena, FetchResult *out, Error *err) {
    Lock *lock = &mirrors->locks[hash_bytes(slice_of(remote->url)) % MIRROR_LOCKS];
    OWNED(Lock) held = lock_take(lock, deadline_in(LOCK_WAIT_MS), err);
    Git git = {arena, mirror_path(mirrors, remote, arena), remote};
    if (!held || mirror_refresh(mirrors, &git, request, out, err)) {
        return held != NULL;
    }
    /* A crash can leave a lock file or worse, and starting afresh cures all of that. */
    bool damaged = error_is(err, ERR_GIT) || slice_contains(slice_of(err->message), S(".lock"));
    return damaged && path_remove(git.folder, IGNORE_ERROR) &&
           mirror_refresh(mirrors, &git, request, out, err);
}
