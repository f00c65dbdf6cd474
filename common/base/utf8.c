#include "common/base/utf8.h"

static bool is_continuation(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

static size_t announced_length(unsigned char lead) {
    if (lead < 0x80) {
        return 1;
    }
    if (lead < 0xC2 || lead > 0xF4) {
        return 0;
    }
    return lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
}

/* The length of the character that starts `bytes`, or 0 if it is not well-formed. */
static size_t character_length(Slice bytes) {
    unsigned char lead = (unsigned char)bytes.data[0];
    size_t len = announced_length(lead);
    if (len <= 1 || len > bytes.len) {
        return len == 1;
    }
    for (size_t i = 1; i < len; i++) {
        if (!is_continuation(bytes.data[i])) {
            return 0;
        }
    }
    unsigned char second = (unsigned char)bytes.data[1];
    bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
    bool surrogate = lead == 0xED && second > 0x9F;
    bool past_unicode = lead == 0xF4 && second > 0x8F;
    return overlong || surrogate || past_unicode ? 0 : len;
}

static size_t valid_prefix(Slice bytes) {
    size_t at = 0;
    while (at < bytes.len) {
        size_t len = character_length((Slice){bytes.data + at, bytes.len - at});
        if (len == 0) {
            break;
        }
        at += len;
    }
    return at;
}

bool utf8_valid(Slice bytes) {
    return valid_prefix(bytes) == bytes.len;
}

void utf8_repair(Buf *out, Slice bytes) {
    while (bytes.len) {
        size_t valid = valid_prefix(bytes);
        buf_add(out, slice_head(bytes, valid));
        if (valid < bytes.len) {
            buf_add(out, S(UTF8_REPLACEMENT));
        }
        bytes = slice_skip(bytes, valid + 1);
    }
}

Slice utf8_complete(Slice bytes) {
    for (size_t back = 1; back <= 3 && back <= bytes.len; back++) {
        char byte = bytes.data[bytes.len - back];
        if (!is_continuation(byte)) {
            bool cut = announced_length((unsigned char)byte) > back;
            return cut ? slice_head(bytes, bytes.len - back) : bytes;
        }
    }
    return bytes;
}

Slice utf8_head(Slice text, size_t count) {
    return text.len <= count ? text : utf8_complete(slice_head(text, count));
}

Slice utf8_tail(Slice text, size_t count) {
    Slice tail = slice_tail(text, count);
    for (int i = 0; i < 3 && tail.len && is_continuation(tail.data[0]); i++) {
        tail = slice_skip(tail, 1);
    }
    return tail;
}

void utf8_printable(Buf *out, Slice bytes) {
    while (bytes.len) {
        unsigned char lead = (unsigned char)bytes.data[0];
        size_t len = character_length(bytes);
        bool c1_control = len == 2 && lead == 0xC2 && (unsigned char)bytes.data[1] < 0xA0;
        if (len == 0 || c1_control) {
            buf_add(out, S(UTF8_REPLACEMENT));
        } else if (slice_starts_with(bytes, S("\r\n"))) {
            buf_add_byte(out, '\n');
            len = 2;
        } else if ((lead < 0x20 && lead != '\n' && lead != '\t') || lead == 0x7F) {
            buf_printf(out, "^%c", lead ^ 0x40);
        } else {
            buf_add(out, slice_head(bytes, len));
        }
        bytes = slice_skip(bytes, len ? len : 1);
    }
}

static void add_character(Buf *out, uint32_t code) {
    int followers = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint32_t lead = followers ? 0xFF80U >> followers : 0;
    buf_add_byte(out, (char)(lead | code >> (6 * followers)));
    while (followers-- > 0) {
        buf_add_byte(out, (char)(0x80 | (code >> (6 * followers) & 0x3F)));
    }
}

/* Half a surrogate pair comes out as invalid UTF-8. */
static void add_utf16(Buf *out, Slice file, size_t high_byte) {
    const unsigned char *bytes = (const unsigned char *)file.data;
    for (size_t i = 0; i + 1 < file.len; i += 2) {
        uint32_t code = (uint32_t)bytes[i + high_byte] << 8 | bytes[i + !high_byte];
        if (code >> 10 == 0x36 && i + 3 < file.len && bytes[i + 2 + high_byte] >> 2 == 0x37) {
            i += 2;
            code = 0x10000 + ((code & 0x3FF) << 10 | (bytes[i + high_byte] & 3U) << 8 |
                              bytes[i + !high_byte]);
        }
        add_character(out, code);
    }
}

bool utf8_from_file(Buf *out, Slice file) {
    SCOPED(Buf) decoded = {0};
    bool little = file.len > 1 && (slice_starts_with(file, S("\xFF\xFE")) || !file.data[1]);
    bool big = file.len > 1 && (slice_starts_with(file, S("\xFE\xFF")) || !file.data[0]);
    if ((little || big) && file.len % 2 == 0) {
        add_utf16(&decoded, file, little);
        file = buf_slice(&decoded);
    }
    slice_take_prefix(&file, S(UTF8_BOM));
    if (!utf8_valid(file) || slice_contains(file, S("\0"))) {
        return false;
    }
    for (size_t end; (end = slice_find(file, S("\r"))) != NOT_FOUND;) {
        buf_add(out, slice_head(file, end));
        file = slice_skip(file, end + 1);
        buf_add_text(out, slice_starts_with(file, S("\n")) ? "" : "\n");
    }
    buf_add(out, file);
    return true;
}

Slice utf8_head_of_words(Slice text, size_t max_bytes) {
    if (text.len <= max_bytes) {
        return text;
    }
    size_t end = max_bytes;
    while (end && (unsigned char)text.data[end] > ' ' && (unsigned char)text.data[end] <= '~') {
        end--;
    }
    return utf8_head(text, end ? end : max_bytes);
}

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
