#include "services/github/git/lfs.h"

#include "common/io/file.h"
#include "services/github/git/scan.h"

#include <fcntl.h>
#include <inttypes.h>

#define ERR_LFS_NOT_SUPPORTED "lfs_not_supported"
#define ERR_LFS_OBJECT_MISSING "lfs_object_missing"

/* These are from the specification of Git LFS, which also leaves an empty file as it is. */
#define POINTER_MAX_BYTES 1024
#define POINTER_START "version https://"
#define POINTER_FORMAT POINTER_START "git-lfs.github.com/spec/v1\noid sha256:%s\nsize %" PRId64 "\n"

static bool check_program(Arena *arena, Error *err) {
    if (!program_find("git-lfs", arena)) {
        return fail(err, ERR_LFS_NOT_SUPPORTED, "the GitHub worker needs the package git-lfs");
    }
    return true;
}

static bool run_lfs(const Git *git, const char *storage, Strings args, Error *err) {
    Arena *arena = git->arena;
    const GitRemote *remote = git->remote;
    if (remote->is_anothers) {
        return fail(err, ERR_LFS_NOT_SUPPORTED,
                    "git-lfs cannot act as the owner of %s; run the GitHub worker as that user",
                    remote->name);
    }
    Strings all = STRINGS("-c", arena_printf(arena, "remote.origin.url=%s", remote->url), "-c",
                          arena_printf(arena, "lfs.storage=%s", storage), "lfs");
    strings_extend(arena, &all, args);
    if (!check_program(arena, err)) {
        return false;
    }
    while (!git_run(git, all, NULL, err)) {
        if (!token_await_acceptance(&remote->age, err)) {
            return false;
        }
    }
    return true;
}

static const char *mirror_storage(const Mirrors *mirrors, const GitRemote *remote, Arena *arena) {
    return path_join(arena, mirror_path(mirrors, remote, arena), "lfs");
}

static const char *object_path(const char *storage, const char *id, Arena *arena) {
    return arena_printf(arena, "%s/objects/%.2s/%.2s/%s", storage, id, id + 2, id);
}

/* git-lfs fetches what a commit points to, so a commit is made for the purpose. */
static bool download(const Mirrors *mirrors, const GitRemote *remote, LfsObjects objects,
                     Arena *arena, Error *err) {
    const char *storage = mirror_storage(mirrors, remote, arena);
    SCOPED(Buf) commit = {0};
    buf_add(&commit, S("commit refs/heads/wanted\ncommitter - <> 0 +0000\ndata 0\n"));
    bool lacks_any = false;
    EACH (object, objects) {
        const char *pointer = arena_printf(arena, POINTER_FORMAT, object->id, object->size);
        buf_printf(&commit, "M 100644 inline %s\ndata <<END\n%sEND\n", object->id, pointer);
        lacks_any |= !path_stat(object_path(storage, object->id, arena), NULL);
    }
    if (!lacks_any) {
        return true;
    }
    Git git = {arena, mirrors_scratch_path(mirrors, arena), remote};
    Git importing = git;
    importing.input = buf_slice(&commit);
    bool done = git_init(&git, err) &&
                git_run(&importing, STRINGS("fast-import", "--quiet"), NULL, err) &&
                run_lfs(&git, storage, STRINGS("fetch", "origin", "wanted"), err);
    path_remove(git.folder, IGNORE_ERROR);
    return done;
}

bool lfs_provide(const Mirrors *mirrors, const GitRemote *remote, LfsObjects objects, Arena *arena,
                 OriginResult *out, Error *err) {
    const char *storage = mirror_storage(mirrors, remote, arena);
    bool has_all = download(mirrors, remote, objects, arena, err);
    if (!has_all && token_may_be_stale(err)) {
        return false;
    }
    *out = (OriginResult){.fault = has_all ? "the object's size is not as its pointer says"
                                           : arena_text(arena, slice_of(err->message))};
    EACH (object, objects) {
        const char *path = object_path(storage, object->id, arena);
        struct stat file;
        if (!path_stat(path, &file) || file.st_size != object->size) {
            continue;
        }
        const char *blob = blob_renew(mirrors->blobs, object->id)
                               ? object->id
                               : blob_save_file(mirrors->blobs, path, arena, err);
        if (!blob) {
            return false;
        }
        if (text_equal(blob, object->id)) {
            strings_add(arena, &out->found, blob);
        }
    }
    return true;
}

/* A file that a commit writes. */
typedef struct {
    const char *path;
    const char *blob;
} Written;
typedef ARRAY(Written) WrittenFiles;

/*
 * Each change is "::MODES... BLOBS... STATUS NUL PATH NUL", with a colon, a mode and a blob for
 * each parent, and then the commit's own. A merge lists only what differs from all of its parents.
 */
static bool list_written(const Git *git, Strings commits, WrittenFiles *out, Error *err) {
    Arena *arena = git->arena;
    Git exact = {arena, git->folder, .input = git_lines(commits, arena), .untrimmed = true};
    Slice changes;
    if (!git_run(&exact,
                 STRINGS("diff-tree", "--stdin", "--no-commit-id", "--root", "-r", "-z", "-c",
                         "--raw", "-M100%", "--diff-filter=AMT"),
                 &changes, err)) {
        return false;
    }
    while (changes.len) {
        Slice change = slice_split(&changes, '\0');
        Slice path = slice_split(&changes, '\0');
        size_t parents = slice_count(change, S(":"));
        for (size_t i = 0; i < parents; i++) {
            slice_split(&change, ' ');
        }
        bool is_file = slice_starts_with(slice_split(&change, ' '), S("100"));
        Slice old_blob = {0};
        for (size_t i = 0; i < parents; i++) {
            old_blob = slice_split(&change, ' ');
        }
        Slice blob = slice_split(&change, ' ');
        if (is_file && !slice_equal(old_blob, blob)) {
            *ARRAY_PUSH(arena, out) = (Written){arena_text(arena, path), arena_text(arena, blob)};
        }
    }
    return true;
}

/* Git answers with "PATH NUL filter NUL VALUE NUL" for each path, in their order. */
static bool keep_those_of_lfs(const Git *git, const char *commit, WrittenFiles *files, Error *err) {
    SCOPED(Buf) paths = {0};
    EACH (file, *files) {
        buf_printf(&paths, "%s%c", file->path, '\0');
    }
    Git exact = {git->arena, git->folder, .input = buf_slice(&paths), .untrimmed = true};
    Slice filters = {0};
    if (files->count &&
        (!git_run(git, STRINGS("read-tree", commit), NULL, err) ||
         !git_run(&exact, STRINGS("check-attr", "--cached", "--stdin", "-z", "filter"), &filters,
                  err))) {
        return false;
    }
    WrittenFiles kept = {0};
    EACH (file, *files) {
        slice_split(&filters, '\0');
        slice_split(&filters, '\0');
        if (slice_is(slice_split(&filters, '\0'), "lfs")) {
            *ARRAY_PUSH(git->arena, &kept) = *file;
        }
    }
    *files = kept;
    return true;
}

static Slice value_after(Slice pointer, Slice key) {
    Slice rest = slice_skip(pointer, slice_find(pointer, key));
    slice_take_prefix(&rest, key);
    return slice_first_line(rest);
}

/* An empty file stands for itself, and leaves `out->id` NULL. */
static bool read_pointer(const Git *git, const char *blob, LfsObject *out) {
    Slice text;
    int64_t bytes;
    if (!git_run(git, STRINGS("cat-file", "-s", blob), &text, IGNORE_ERROR) ||
        !slice_to_int(text, &bytes) || bytes >= POINTER_MAX_BYTES ||
        !git_run(git, STRINGS("cat-file", "blob", blob), &text, IGNORE_ERROR)) {
        return false;
    }
    if (bytes == 0) {
        return true;
    }
    out->id = arena_text(git->arena, value_after(text, S("\noid sha256:")));
    return slice_starts_with(text, S(POINTER_START)) && blob_id_valid(slice_of(out->id)) &&
           slice_to_int(value_after(text, S("\nsize ")), &out->size);
}

static const char *quarantine_storage(const Git *git) {
    return path_join(git->arena, git->folder, "lfs");
}

/* git-lfs files the content under its true hash, so content under a false name is then missed. */
static bool admit_content(LfsPush *push, const char *name, const LfsObject *object, Error *err) {
    const Git *git = push->git;
    const char *path = path_join(git->arena, git->folder, "content");
    SCOPED(Fd) written = file_open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600, err);
    SCOPED(Fd) content = written < 0 ? -1 : file_open(path, O_RDONLY, 0, err);
    Git saving = *git;
    Git cleaning = *git;
    saving.output_fd = written;
    cleaning.input_fd = content;
    if (content < 0 || !git_run(&saving, STRINGS("cat-file", "blob", name), NULL, err) ||
        !scan_file(path, push->redactor, err) ||
        !run_lfs(&cleaning, quarantine_storage(git), STRINGS("clean"), err)) {
        return false;
    }
    if (!path_stat(object_path(quarantine_storage(git), object->id, git->arena), NULL)) {
        return fail(err, ERR_LFS_OBJECT_MISSING, "its content is damaged");
    }
    strings_add(git->arena, &push->ids, object->id);
    return true;
}

static bool gather_file(LfsPush *push, const Written *file, Error *err) {
    const Git *git = push->git;
    Arena *arena = git->arena;
    LfsObject object = {0};
    if (!read_pointer(git, file->blob, &object)) {
        return fail(err, ERR_LFS_NOT_SUPPORTED,
                    "it was not committed through git-lfs, which the sandbox must have; have the "
                    "agent add it anew or leave it out");
    }
    /* A pointer that the remote's history has already is no business of this push. */
    Git mirror = {arena, mirror_path(push->mirrors, git->remote, arena)};
    if (!object.id || strings_have(push->ids, object.id) ||
        git_run(&mirror, STRINGS("cat-file", "-e", file->blob), NULL, IGNORE_ERROR)) {
        return true;
    }
    const char *name = push->sent ? arena_printf(arena, "%s:%s", push->sent, object.id) : NULL;
    if (name && git_run(git, STRINGS("cat-file", "-e", name), NULL, IGNORE_ERROR)) {
        return admit_content(push, name, &object, err);
    }
    if (download(push->mirrors, git->remote, (LfsObjects){&object, 1}, arena, err)) {
        return true;
    }
    if (error_is(err, ERR_GIT) || error_is(err, ERR_REPO_NOT_FOUND)) {
        return fail(err, ERR_LFS_OBJECT_MISSING,
                    "it points to content that neither the sandbox nor the forge has");
    }
    return false;
}

/* Whoever checks the branch out would look for the content on the server that this file names. */
static bool check_server(const Git *git, const char *commit, Error *err) {
    Slice own = slice_of(git->remote->url);
    Slice named = {0};
    slice_take_suffix(&own, S(".git"));
    git_run(git,
            STRINGS("config", "--no-includes", "--blob",
                    arena_printf(git->arena, "%s:.lfsconfig", commit), "lfs.url"),
            &named, IGNORE_ERROR);
    if (named.len && !slice_starts_with(named, own)) {
        return fail(err, ERR_LFS_NOT_SUPPORTED,
                    ".lfsconfig names another server for Git LFS, for which Outboard has no "
                    "credentials");
    }
    return true;
}

bool lfs_gather(LfsPush *push, Strings commits, Error *err) {
    if (commits.count == 0) {
        return true;
    }
    const Git *git = push->git;
    const char *last = commits.items[commits.count - 1];
    WrittenFiles files = {0};
    if (!list_written(git, commits, &files, err) || !keep_those_of_lfs(git, last, &files, err)) {
        return false;
    }
    EACH (file, files) {
        if (!gather_file(push, file, err)) {
            SCOPED(Buf) shown = {0};
            utf8_printable(&shown, slice_of(file->path));
            return error_wrap(err, ".gitattributes keeps %s in Git LFS", buf_text(&shown));
        }
    }
    return push->ids.count == 0 || check_server(git, last, err);
}

bool lfs_upload(const LfsPush *push, const GitRemote *remote, Error *err) {
    Arena *arena = push->git->arena;
    Git git = {arena, push->git->folder, remote, .input = git_lines(push->ids, arena)};
    if (!run_lfs(&git, quarantine_storage(&git),
                 STRINGS("push", "--object-id", "--stdin", "origin"), err)) {
        return error_wrap(err, "cannot upload to Git LFS");
    }
    return true;
}
