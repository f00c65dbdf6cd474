#include "services/shared/line_comment.h"

#include "common/base/utf8.h"

#include <inttypes.h>

#define HUNK_MAX_BYTES (2 * KIB)

void line_comment_write(Buf *out, const json_t *comment) {
    /* Only Gitea has a `resolver`. Its `position` is the line, and GitHub's is not. */
    bool by_position = json_at(comment, "resolver") != NULL;
    int64_t line = json_int_at(comment, by_position ? "position" : "line");
    int64_t old_line = json_int_at(comment, by_position ? "original_position" : "original_line");
    int64_t first = json_int_at(comment, "start_line");
    buf_printf(out, "On %s", json_text_at(comment, "path"));
    if (first && line) {
        buf_printf(out, ", lines %" PRId64 " to %" PRId64, first, line);
    } else if (line || old_line) {
        buf_printf(out, ", line %" PRId64, line ? line : old_line);
    }
    if (text_equal(json_text_at(comment, "side"), "LEFT") || (old_line && !line)) {
        buf_printf(out, " of an earlier version");
    }
    Slice hunk = utf8_tail(slice_trim(json_slice_at(comment, "diff_hunk")), HUNK_MAX_BYTES);
    buf_printf(out, ":\n");
    while (hunk.len) {
        Slice shown = slice_split(&hunk, '\n');
        buf_printf(out, "    %.*s\n", SLICE_ARG(shown));
    }
    buf_printf(out, "%s\n\n", json_text_at(comment, "body"));
}
