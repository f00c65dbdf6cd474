#include "common/base/json_quote.h"

#include "common/base/utf8.h"

static bool needs_escape(char byte) {
    return (unsigned char)byte < 0x20 || byte == '"' || byte == '\\' || byte == 0x7F;
}

static void add_escape(Buf *out, char byte) {
    if (byte == '\n') {
        buf_add(out, S("\\n"));
    } else if (byte == '\t') {
        buf_add(out, S("\\t"));
    } else if (byte == '"' || byte == '\\') {
        buf_add(out, (Slice){(char[]){'\\', byte}, 2});
    } else {
        buf_printf(out, "\\u%04x", (unsigned)byte);
    }
}

void json_quote(Buf *out, Slice bytes) {
    buf_add_byte(out, '"');
    while (bytes.len) {
        size_t plain = 0;
        while (plain < bytes.len && !needs_escape(bytes.data[plain])) {
            plain++;
        }
        utf8_repair(out, slice_head(bytes, plain));
        if (plain < bytes.len) {
            add_escape(out, bytes.data[plain]);
        }
        bytes = slice_skip(bytes, plain + 1);
    }
    buf_add_byte(out, '"');
}
