#include "services/github/git/upload_pack.h"

#include "common/io/file.h"
#include "proto/session/git_names.h"

#include <fcntl.h>
#include <string.h>

#define LENGTH_DIGITS 4
#define FLUSH_PACKET "0000"
#define PATTERNS_MAX 256
/* A longer response goes through the blob store, and not through Redis. */
#define INLINE_MAX_BYTES (64 * KIB)

/* A local repository has refs that are its owner's business alone, such as the stash. */
static const char *const SERVED_REFS[] = {
    "HEAD", "refs/heads/", "refs/tags/", "refs/notes/", "refs/pull/", "refs/merge-requests/",
};

/* Takes the next line that has content. False at the end, or at a packet that makes no sense. */
static bool take_packet(Slice *packets, Slice *line) {
    while (packets->len >= LENGTH_DIGITS) {
        char digits[LENGTH_DIGITS + 1] = "";
        memcpy(digits, packets->data, LENGTH_DIGITS);
        size_t len = strtoul(digits, NULL, 16);
        if (len > packets->len) {
            return false;
        }
        *line = slice_skip(slice_head(*packets, len), LENGTH_DIGITS);
        *packets = slice_skip(*packets, max_size(len, LENGTH_DIGITS));
        slice_take_suffix(line, S("\n"));
        if (line->len) {
            return true;
        }
    }
    return false;
}

/* Lists what follows `name` in each of the command's lines that begin with it. */
static Strings arguments_named(Slice command, Slice name, Arena *arena) {
    Strings values = {0};
    for (Slice line; take_packet(&command, &line);) {
        if (slice_take_prefix(&line, name)) {
            strings_add(arena, &values, arena_text(arena, line));
        }
    }
    return values;
}

static bool is_served(Slice ref) {
    for (size_t i = 0; i < COUNT_OF(SERVED_REFS); i++) {
        if (slice_starts_with(ref, slice_of(SERVED_REFS[i]))) {
            return true;
        }
    }
    return false;
}

/* The client sifts the list itself, so with no pattern at all it is merely longer. */
static Strings patterns_for(Strings prefixes, Arena *arena) {
    Strings patterns = {0};
    EACH (prefix, prefixes) {
        if (prefixes.count > PATTERNS_MAX || strpbrk(*prefix, "*?[\\")) {
            return (Strings){0};
        }
        strings_add(arena, &patterns, arena_printf(arena, "%s*", *prefix));
    }
    return patterns;
}

/*
 * Takes one ref's lines off what `ls-remote --symref` printed. Its own is "ID<tab>NAME". That may
 * follow "ref: TARGET<tab>NAME", and a tag's is followed by "ID<tab>NAME^{}".
 */
static void add_ref(Slice *listing, Buf *out) {
    Slice target = {0};
    if (slice_take_prefix(listing, S("ref: "))) {
        Slice line = slice_split(listing, '\n');
        target = slice_split(&line, '\t');
    }
    Slice name = slice_split(listing, '\n');
    Slice id = slice_split(&name, '\t');
    SCOPED(Buf) line = {0};
    buf_printf(&line, "%.*s %.*s", SLICE_ARG(id), SLICE_ARG(name));
    if (target.len) {
        buf_printf(&line, " symref-target:%.*s", SLICE_ARG(target));
    }
    if (slice_ends_with(slice_first_line(*listing), S("^{}"))) {
        Slice peeled = slice_split(listing, '\n');
        peeled = slice_split(&peeled, '\t');
        buf_printf(&line, " peeled:%.*s", SLICE_ARG(peeled));
    }
    if (is_served(name)) {
        buf_printf(out, "%04zx%s\n", LENGTH_DIGITS + line.len + 1, buf_text(&line));
    }
}

/* The remote itself is asked, so the list is never stale, and the mirror need not be locked. */
static bool list_refs(const Git *git, Slice command, int output, Error *err) {
    Strings prefixes = arguments_named(command, S("ref-prefix "), git->arena);
    Slice listing;
    if (!git_transfer(git, "ls-remote", STRINGS("--symref"), patterns_for(prefixes, git->arena),
                      &listing, err)) {
        return false;
    }
    SCOPED(Buf) refs = {0};
    while (listing.len) {
        add_ref(&listing, &refs);
    }
    buf_add(&refs, S(FLUSH_PACKET));
    return fd_write(output, buf_slice(&refs), err);
}

static bool send_pack(Mirrors *mirrors, const Git *git, Slice command, int output, Error *err) {
    Strings wanted = arguments_named(command, S("want "), git->arena);
    EACH (id, wanted) {
        if (!object_id_valid(slice_of(*id))) {
            return fail(err, ERR_INVALID, "an object must be asked for by its id");
        }
    }
    if (!mirror_provide(mirrors, git, wanted, err)) {
        return error_is(err, ERR_BASE_REWRITTEN)
                   ? fail(err, ERR_NOT_FOUND, "%s has no such commit", git->remote->name)
                   : false;
    }
    Git serving = {git->arena, git->folder, .env = STRINGS("GIT_PROTOCOL=version=2"),
                   .input = command, .output_fd = output};
    return git_run(&serving, STRINGS("upload-pack", "--stateless-rpc", git->folder), NULL, err);
}

static bool respond(Mirrors *mirrors, const Git *git, Slice command, const char *path, Error *err) {
    Strings names = arguments_named(command, S("command="), git->arena);
    const char *name = names.count == 1 ? names.items[0] : "";
    SCOPED(Fd) output = file_open(path, O_WRONLY | O_CREAT, 0600, err);
    if (output < 0) {
        return false;
    }
    if (text_equal(name, "ls-refs")) {
        return list_refs(git, command, output, err);
    }
    if (text_equal(name, "fetch")) {
        return send_pack(mirrors, git, command, output, err);
    }
    return fail(err, ERR_INVALID, "`origin` knows only the commands ls-refs and fetch");
}

static bool deliver(const Mirrors *mirrors, const char *path, Arena *arena, OriginResult *out,
                    Error *err) {
    SCOPED(Buf) response = {.limit = INLINE_MAX_BYTES};
    if (file_read(path, &response, IGNORE_ERROR)) {
        out->response = arena_copy(arena, buf_slice(&response));
        return true;
    }
    out->blob = blob_save_file(mirrors->blobs, path, arena, err);
    return out->blob != NULL;
}

bool upload_pack_answer(Mirrors *mirrors, const GitRemote *remote, Slice command, Arena *arena,
                        OriginResult *out, Error *err) {
    Git git = {arena, mirror_path(mirrors, remote, arena), remote};
    const char *path = mirrors_scratch_path(mirrors, arena);
    bool answered =
        respond(mirrors, &git, command, path, err) && deliver(mirrors, path, arena, out, err);
    path_remove(path, IGNORE_ERROR);
    return answered;
}
