#include "common/crypto/encoding.h"

#include <ctype.h>
#include <limits.h>
#include <openssl/evp.h>
#include <string.h>

static const char HEX[] = "0123456789abcdef";
/* OpenSSL takes lengths as int. Pieces of this size also encode without padding. */
#define BASE64_PIECE_BYTES (3 * MIB)

/* The place of `digit` in `alphabet`, or -1. */
static int digit_value(const char *alphabet, int digit) {
    const char *found = digit ? strchr(alphabet, digit) : NULL;
    return found ? (int)(found - alphabet) : -1;
}

void hex_encode(Buf *out, Slice bytes) {
    for (size_t i = 0; i < bytes.len; i++) {
        unsigned char byte = (unsigned char)bytes.data[i];
        buf_add(out, (Slice){(char[]){HEX[byte >> 4], HEX[byte & 15]}, 2});
    }
}

bool hex_decode(Buf *out, Slice text) {
    for (; text.len >= 2; text = slice_skip(text, 2)) {
        int high = digit_value(HEX, tolower((unsigned char)text.data[0]));
        int low = digit_value(HEX, tolower((unsigned char)text.data[1]));
        if (high < 0 || low < 0) {
            return false;
        }
        buf_add_byte(out, (char)(high << 4 | low));
    }
    return text.len == 0;
}

void base64_encode(Buf *out, Slice bytes) {
    for (; bytes.len; bytes = slice_skip(bytes, BASE64_PIECE_BYTES)) {
        Slice piece = slice_head(bytes, BASE64_PIECE_BYTES);
        unsigned char *room = (unsigned char *)buf_reserve(out, (piece.len + 2) / 3 * 4);
        if (room) {
            buf_advance(out, (size_t)EVP_EncodeBlock(room, (const unsigned char *)piece.data,
                                                     (int)piece.len));
        }
    }
}

void base64url_encode(Buf *out, Slice bytes) {
    size_t at = out->len;
    base64_encode(out, bytes);
    for (; at < out->len && out->data[at] != '='; at++) {
        char digit = out->data[at];
        out->data[at] = (char)(digit == '+' ? '-' : digit == '/' ? '_' : digit);
    }
    buf_truncate(out, at);
}

/* OpenSSL decodes only whole groups in the standard alphabet, and reads "=" anywhere as zero. */
bool base64_decode(Buf *out, Slice text) {
    OWNED(char) digits = mem_alloc(text.len + 3);
    size_t count = 0;
    bool padded = false;
    for (size_t i = 0; i < text.len; i++) {
        char digit = text.data[i];
        padded |= digit == '=';
        if (digit == '=' || isspace((unsigned char)digit)) {
            continue;
        }
        if (padded) {
            return false;
        }
        digits[count++] = (char)(digit == '-' ? '+' : digit == '_' ? '/' : digit);
    }
    if (count % 4 == 1 || count > INT_MAX - 3) {
        return false;
    }
    memset(digits + count, '=', 3);
    size_t groups = (count + 3) / 4;
    OWNED(char) bytes = mem_alloc(3 * groups + 1);
    if (EVP_DecodeBlock((unsigned char *)bytes, (unsigned char *)digits, (int)(4 * groups)) < 0) {
        return false;
    }
    buf_add(out, (Slice){bytes, count * 3 / 4});
    return true;
}

bool pem_decode(Buf *out, Slice text) {
    SCOPED(Buf) unwrapped = {0};
    if (!slice_contains(text, S("-----BEGIN")) && base64_decode(&unwrapped, text)) {
        text = buf_slice(&unwrapped);
    }
    text = slice_skip(text, slice_find(text, S("KEY-----")));
    if (!slice_take_prefix(&text, S("KEY-----")) || !slice_contains(text, S("-----END"))) {
        return false;
    }
    SCOPED(Buf) digits = {0};
    Slice body = slice_split(&text, '-');
    for (size_t i = 0; i < body.len; i++) {
        bool is_escape = body.data[i] == '\\' || (i > 0 && body.data[i - 1] == '\\');
        if (!is_escape) {
            buf_add_byte(&digits, body.data[i]);
        }
    }
    return base64_decode(out, buf_slice(&digits));
}

void percent_encode(Buf *out, Slice bytes) {
    for (size_t i = 0; i < bytes.len; i++) {
        if (slice_is_word((Slice){bytes.data + i, 1}, "-._~")) {
            buf_add_byte(out, bytes.data[i]);
        } else {
            buf_printf(out, "%%%02X", (unsigned char)bytes.data[i]);
        }
    }
}

const char *url_escape(const char *text, Arena *arena) {
    SCOPED(Buf) escaped = {0};
    percent_encode(&escaped, slice_of(text));
    return arena_text(arena, buf_slice(&escaped));
}

bool percent_decode(Buf *out, Slice text) {
    for (size_t at; (at = slice_find(text, S("%"))) != NOT_FOUND; text = slice_skip(text, at + 3)) {
        buf_add(out, slice_head(text, at));
        Slice digits = slice_head(slice_skip(text, at + 1), 2);
        if (digits.len < 2 || !hex_decode(out, digits)) {
            return false;
        }
    }
    buf_add(out, text);
    return true;
}

const char *form_encode(Strings fields, Arena *arena) {
    SCOPED(Buf) form = {0};
    for (size_t i = 0; i + 1 < fields.count; i += 2) {
        if (!text_empty(fields.items[i + 1])) {
            buf_printf(&form, "%s%s=", form.len ? "&" : "", fields.items[i]);
            percent_encode(&form, slice_of(fields.items[i + 1]));
        }
    }
    return arena_text(arena, buf_slice(&form));
}
