#include "services/driver/tools/glob.h"

#include <limits.h>
#include <string.h>

static void add_literal(Buf *out, char byte) {
    buf_add_text(out, strchr("\\.+*?()|[]{}^$", byte) ? "\\" : "");
    buf_add_byte(out, byte);
}

/* Takes a [...] class off the front of `*glob`, if it is a whole one. */
static bool take_class(Buf *out, Slice *glob) {
    size_t end = slice_starts_with(*glob, S("[")) ? slice_find(*glob, S("]")) : NOT_FOUND;
    if (end == NOT_FOUND || end < 2) {
        return false;
    }
    Slice members = slice_skip(slice_head(*glob, end), 1);
    bool negated = slice_take_prefix(&members, S("!")) || slice_take_prefix(&members, S("^"));
    buf_add_text(out, negated ? "[^/" : "[");
    for (size_t i = 0; i < members.len; i++) {
        add_literal(out, members.data[i]);
    }
    buf_add_byte(out, ']');
    *glob = slice_skip(*glob, end + 1);
    return true;
}

/* Takes a brace off the front of `*glob`, if a later one closes it. */
static bool take_brace(Slice *glob) {
    size_t depth = slice_starts_with(*glob, S("{"));
    for (size_t i = 1; depth && i < min_size(glob->len, PATH_MAX); i++) {
        if (glob->data[i] == '\\') {
            i++;
        } else if (glob->data[i] == '{') {
            depth++;
        } else if (glob->data[i] == '}' && --depth == 0) {
            return slice_take_prefix(glob, S("{"));
        }
    }
    return false;
}

void glob_to_regex(Buf *out, Slice prefix, Slice glob) {
    buf_add_byte(out, '^');
    for (size_t i = 0; i < prefix.len; i++) {
        add_literal(out, prefix.data[i]);
    }
    buf_add_text(out, slice_contains(glob, S("/")) ? "" : "(?:.*/)?");
    slice_take_prefix(&glob, S("./"));
    for (int open_braces = 0; glob.len;) {
        if (slice_take_prefix(&glob, S("**/"))) {
            buf_add(out, S("(?:.*/)?"));
        } else if (slice_take_prefix(&glob, S("**"))) {
            buf_add(out, S(".*"));
        } else if (slice_take_prefix(&glob, S("*"))) {
            buf_add(out, S("[^/]*"));
        } else if (slice_take_prefix(&glob, S("?"))) {
            buf_add(out, S("[^/]"));
        } else if (take_brace(&glob)) {
            buf_add(out, S("(?:"));
            open_braces++;
        } else if (open_braces && slice_take_prefix(&glob, S(","))) {
            buf_add_byte(out, '|');
        } else if (open_braces && slice_take_prefix(&glob, S("}"))) {
            buf_add_byte(out, ')');
            open_braces--;
        } else if (!take_class(out, &glob)) {
            glob = slice_skip(glob, glob.len > 1 && glob.data[0] == '\\');
            add_literal(out, glob.data[0]);
            glob = slice_skip(glob, 1);
        }
    }
    buf_add_byte(out, '$');
}
