#include "common/wire/outline.h"

enum {
    FIXMAP = 0x80,
    FIXARRAY = 0x90,
    FIXSTR = 0xA0,
    FIRST_FORMAT = 0xC0,
    NEGATIVE_FIXINT = 0xE0,
};

/* What follows a value's first byte. */
typedef struct {
    uint8_t count_bytes;
    uint8_t fixed_bytes;
    uint8_t values_each; /* for each that is counted; 0 if bytes are counted */
    uint8_t count;       /* where the first byte holds it */
} Format;

// clang-format off
static const Format FORMATS[NEGATIVE_FIXINT - FIRST_FORMAT] = {
    {0}, {0}, {0}, {0},                         /* nil, unused, false, true */
    {1}, {2}, {4},                              /* bin */
    {1, 1}, {2, 1}, {4, 1},                     /* ext */
    {0, 4}, {0, 8},                             /* float */
    {0, 1}, {0, 2}, {0, 4}, {0, 8},             /* uint */
    {0, 1}, {0, 2}, {0, 4}, {0, 8},             /* int */
    {0, 2}, {0, 3}, {0, 5}, {0, 9}, {0, 17},    /* fixext */
    {1}, {2}, {4},                              /* str */
    {2, 0, 1}, {4, 0, 1},                       /* array */
    {2, 0, 2}, {4, 0, 2},                       /* map */
};
// clang-format on

static Format format_of(uint8_t tag) {
    if (tag < FIXMAP || tag >= NEGATIVE_FIXINT) {
        return (Format){0};
    }
    if (tag < FIXSTR) {
        return (Format){.values_each = tag < FIXARRAY ? 2 : 1, .count = tag & 0x0F};
    }
    return tag < FIRST_FORMAT ? (Format){.count = tag & 0x1F} : FORMATS[tag - FIRST_FORMAT];
}

bool outline_is_whole(Slice bytes) {
    uint64_t at = 0;
    for (uint64_t awaited = 1; awaited; awaited--) {
        /* Each value takes at least a byte. */
        if (at + awaited > bytes.len) {
            return false;
        }
        Format format = format_of((uint8_t)bytes.data[at++]);
        uint64_t count = format.count;
        for (int i = 0; i < format.count_bytes; i++, at++) {
            count = at < bytes.len ? count << 8 | (uint8_t)bytes.data[at] : 0;
        }
        awaited += count * format.values_each;
        at += format.fixed_bytes + (format.values_each ? 0 : count);
    }
    return at == bytes.len;
}
