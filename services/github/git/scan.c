#include "services/github/git/scan.h"

#include "common/io/file.h"

#include <fcntl.h>

#define PIECE_BYTES (256 * KIB)
#define ADDED ">"
#define HOLDS_A_SECRET                                                                         \
    "holds the value of a secret, or the mark %s that is shown in its place; take it out, or " \
    "mark the secret as a setting"

/* Goes through a patch in pieces, as a line of a binary file may be of any length. */
typedef struct {
    const Scrubber *redactor;
    Buf unread;
    Buf header; /* This is the current file's. */
    bool in_line;
    bool in_added_line;
} SecretScan;

static void scan_free(SecretScan *scan) {
    buf_free(&scan->unread);
    buf_free(&scan->header);
}
DEFINE_SCOPED(SecretScan, scan_free)

/* Returns the mark of the first secret, or NULL. Leaves unread what may be the start of one. */
static const char *scan_lines(SecretScan *scan) {
    Slice rest = buf_slice(&scan->unread);
    const char *found = NULL;
    while (rest.len && !found) {
        bool whole = slice_contains(rest, S("\n"));
        if (!whole && rest.len < PIECE_BYTES) {
            break;
        }
        Slice line = slice_split(&rest, '\n');
        if (!scan->in_line) {
            scan->in_added_line = slice_starts_with(line, S(ADDED));
            if (slice_take_prefix(&line, S("diff --git "))) {
                buf_set(&scan->header,
                        slice_head(line, line.len / 2)); /* The path is given twice. */
            } else if (slice_starts_with(line, S("new file mode"))) {
                found = scrub_find(scan->redactor, buf_slice(&scan->header));
            }
        }
        found = scan->in_added_line ? scrub_find(scan->redactor, line) : found;
        scan->in_line = !whole;
        if (!whole) {
            rest = slice_tail(line, scrub_reach(scan->redactor));
            break;
        }
    }
    buf_consume(&scan->unread, scan->unread.len - rest.len);
    return found;
}

static bool refuse(const SecretScan *scan, const char *mark, Arena *arena, Error *err) {
    SCOPED(Buf) path = {0};
    utf8_printable(&path, scrub(scan->redactor, arena, buf_slice(&scan->header)));
    return fail(err, ERR_SECRET_IN_CHANGES, "the file %s " HOLDS_A_SECRET, buf_text(&path), mark);
}

bool scan_commit(const Git *git, const Scrubber *redactor, const char *parent, const char *commit,
                 Error *err) {
    if (!redactor) {
        return true;
    }
    const char *path = path_join(git->arena, git->folder, "scanned.patch");
    Strings args =
        STRINGS("-c", "core.quotePath=false", "diff-tree", "-r", "--patch", "--text", "--unified=0",
                "--no-renames", "--no-prefix", ("--output-indicator-new=" ADDED),
                arena_printf(git->arena, "--output=%s", path), parent, commit);
    SCOPED(Fd) patch = git_run(git, args, NULL, err) ? file_open(path, O_RDONLY, 0, err) : -1;
    SCOPED(SecretScan) scan = {redactor};
    for (size_t before = 0; patch >= 0 && fd_read(patch, &scan.unread, PIECE_BYTES, err);
         before = scan.unread.len) {
        if (scan.unread.len == before) {
            return true; /* Git ends every line. */
        }
        const char *mark = scan_lines(&scan);
        if (mark) {
            return refuse(&scan, mark, git->arena, err);
        }
    }
    return false;
}

bool scan_file(const char *path, const Scrubber *redactor, Error *err) {
    if (!redactor) {
        return true;
    }
    SCOPED(Fd) file = file_open(path, O_RDONLY, 0, err);
    SCOPED(Buf) unread = {0};
    for (size_t before = 0; file >= 0 && fd_read(file, &unread, PIECE_BYTES, err);
         before = unread.len) {
        if (unread.len == before) {
            return true;
        }
        const char *mark = scrub_find(redactor, buf_slice(&unread));
        if (mark) {
            return fail(err, ERR_SECRET_IN_CHANGES, "it " HOLDS_A_SECRET, mark);
        }
        buf_consume(&unread, unread.len - min_size(unread.len, scrub_reach(redactor)));
    }
    return false;
}
