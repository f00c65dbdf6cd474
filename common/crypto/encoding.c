#include "common/crypto/encoding.h"

#include <ctype.h>
#include <string.h>

#define BASE64_COMMON "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static const char HEX[] = "0123456789abcdef";
static const char BASE64[] = BASE64_COMMON "+/";
static const char BASE64URL[] = BASE64_COMMON "-_";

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

static void add_base64(Buf *out, Slice bytes, const char *alphabet) {
    uint32_t pool = 0;
    int bits = 0;
    for (size_t i = 0; i < bytes.len; i++) {
        pool = pool << 8 | (unsigned char)bytes.data[i];
        for (bits += 8; bits >= 6; bits -= 6) {
            buf_add_byte(out, alphabet[pool >> (bits - 6) & 63]);
        }
    }
    if (bits) {
        buf_add_byte(out, alphabet[pool << (6 - bits) & 63]);
    }
}

void base64_encode(Buf *out, Slice bytes) {
    add_base64(out, bytes, BASE64);
    buf_add(out, slice_head(S("=="), (3 - bytes.len % 3) % 3));
}

void base64url_encode(Buf *out, Slice bytes) {
    add_base64(out, bytes, BASE64URL);
}

bool base64_decode(Buf *out, Slice text) {
    uint32_t pool = 0;
    int bits = 0;
    bool padded = false;
    for (size_t i = 0; i < text.len; i++) {
        unsigned char digit = (unsigned char)text.data[i];
        padded |= digit == '=';
        if (digit == '=' || isspace(digit)) {
            continue;
        }
        int value = (int)max_int(digit_value(BASE64, digit), digit_value(BASE64URL, digit));
        if (value < 0 || padded) {
            return false;
        }
        pool = pool << 6 | (uint32_t)value;
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            buf_add_byte(out, (char)(pool >> bits));
        }
    }
    return bits < 6;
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
