#include "common/base/shell_quote.h"

void shell_quote(Buf *out, Slice text) {
    buf_add_byte(out, '\'');
    for (size_t i = 0; i < text.len; i++) {
        buf_add(out, text.data[i] == '\'' ? S("'\\''") : (Slice){text.data + i, 1});
    }
    buf_add_byte(out, '\'');
}
