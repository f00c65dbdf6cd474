#include "services/github/git/lfs.h"

/* These are from the specification of Git LFS, which also leaves an empty file as it is. */
#define POINTER_MAX_BYTES 1024
#define POINTER_START "version https://"

bool lfs_use_attributes(const Git *git, const char *commit, Error *err) {
    return git_run(git, STRINGS("read-tree", commit), NULL, err);
}

static bool is_pointer(const Git *git, const char *blob) {
    Slice text;
    int64_t bytes;
    if (!git_run(git, STRINGS("cat-file", "-s", blob), &text, IGNORE_ERROR) ||
        !slice_to_int(text, &bytes) || bytes >= POINTER_MAX_BYTES) {
        return false;
    }
    return bytes == 0 ||
           (git_run(git, STRINGS("cat-file", "blob", blob), &text, IGNORE_ERROR) &&
            slice_starts_with(text, S(POINTER_START)) && slice_contains(text, S("\noid sha256:")));
}

/* Git answers with "PATH NUL filter NUL VALUE NUL" for each path, in their order. */
static bool next_is_lfs(Slice *filters, Slice *path) {
    *path = slice_split(filters, '\0');
    slice_split(filters, '\0');
    return slice_is(slice_split(filters, '\0'), "lfs");
}

bool lfs_check_commit(const Git *git, const char *parent, const char *commit, Error *err) {
    Git exact = *git;
    exact.untrimmed = true;
    Slice changes;
    if (!git_run(&exact,
                 STRINGS("diff-tree", "-r", "-z", "-M100%", "--diff-filter=AMT", parent, commit),
                 &changes, err)) {
        return false;
    }
    /* Each change is ":OLD_MODE NEW_MODE OLD_BLOB NEW_BLOB STATUS NUL PATH NUL". */
    Strings blobs = {0};
    SCOPED(Buf) paths = {0};
    while (changes.len) {
        Slice change = slice_split(&changes, '\0');
        Slice path = slice_split(&changes, '\0');
        slice_split(&change, ' ');
        bool is_file = slice_starts_with(slice_split(&change, ' '), S("100"));
        Slice old_blob = slice_split(&change, ' ');
        Slice new_blob = slice_split(&change, ' ');
        if (is_file && !slice_equal(old_blob, new_blob)) {
            strings_add(git->arena, &blobs, arena_text(git->arena, new_blob));
            buf_add(&paths, path);
            buf_add_byte(&paths, '\0');
        }
    }
    exact.input = buf_slice(&paths);
    Slice filters = {0};
    if (blobs.count &&
        !git_run(&exact, STRINGS("check-attr", "--cached", "--stdin", "-z", "filter"), &filters,
                 err)) {
        return false;
    }
    EACH (blob, blobs) {
        Slice path;
        if (next_is_lfs(&filters, &path) && !is_pointer(git, *blob)) {
            SCOPED(Buf) shown = {0};
            utf8_printable(&shown, path);
            return fail(err, "lfs_not_supported",
                        ".gitattributes keeps %s in Git LFS, which Outboard cannot upload to; have "
                        "the agent leave the file out, and add it yourself",
                        buf_text(&shown));
        }
    }
    return true;
}
