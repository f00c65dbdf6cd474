#include "common/crypto/scrub.h"

#include "common/base/json.h"
#include "common/crypto/encoding.h"

#include <limits.h>
#include <string.h>

/* Of a secret's lines, the shorter ones are likely to be structure. */
#define LINE_MIN_BYTES 16
#define BUCKETS 4096
/* A word is any four bytes in a row. A search looks at one word in so many, at best. */
#define WORD_BYTES sizeof(uint32_t)
#define STRIDE_MAX 32
#define HASHES 65536

/* A needle is one form of a secret. */
typedef struct Needle {
    struct Needle *next; /* The next is no longer than this one. */
    Slice bytes;
    const char *replacement;
} Needle;

struct Scrubber {
    Arena arena;
    Needle *buckets[BUCKETS];
    size_t longest;
    size_t needle_bytes;
    size_t stride;                          /* Every needle has at least this many words. */
    uint8_t early_words[HASHES / CHAR_BIT]; /* It has a bit for each of their first STRIDE_MAX. */
    bool may_be_secret[UCHAR_MAX + 1];
};

Scrubber *scrubber_new(void) {
    Scrubber *scrubber = NEW(Scrubber);
    scrubber->stride = STRIDE_MAX;
    for (int byte = 0; byte <= CHAR_MAX; byte++) {
        scrubber->may_be_secret[byte] = slice_is_word((Slice){&(char){(char)byte}, 1}, "+/=_.%~-");
    }
    return scrubber;
}

void scrubber_free(Scrubber *scrubber) {
    if (scrubber) {
        arena_free(&scrubber->arena);
        free(scrubber);
    }
}

size_t scrubber_bytes(const Scrubber *scrubber) {
    return sizeof(Scrubber) + scrubber->needle_bytes;
}

static size_t hash_of(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word * 2654435761U >> 16;
}

static size_t bucket_of(const char *bytes) {
    return hash_of(bytes) % BUCKETS;
}

static void add_needle(Scrubber *scrubber, Slice bytes, const char *replacement) {
    if (bytes.len < SCRUB_MIN_BYTES) {
        return;
    }
    Needle **place = &scrubber->buckets[bucket_of(bytes.data)];
    for (; *place && (*place)->bytes.len >= bytes.len; place = &(*place)->next) {
        if (slice_equal((*place)->bytes, bytes)) {
            return;
        }
    }
    Needle *needle = arena_alloc(&scrubber->arena, sizeof(Needle));
    *needle = (Needle){*place, arena_copy(&scrubber->arena, bytes), replacement};
    *place = needle;
    scrubber->needle_bytes += sizeof(Needle) + bytes.len;
    scrubber->longest = max_size(scrubber->longest, bytes.len);
    size_t words = min_size(bytes.len - WORD_BYTES + 1, STRIDE_MAX);
    scrubber->stride = min_size(scrubber->stride, words);
    for (size_t i = 0; i < words; i++) {
        size_t hash = hash_of(bytes.data + i);
        scrubber->early_words[hash / CHAR_BIT] |= (uint8_t)(1U << hash % CHAR_BIT);
    }
    for (size_t i = 0; i < bytes.len; i++) {
        scrubber->may_be_secret[(unsigned char)bytes.data[i]] = true;
    }
}

/* Libraries differ in what they leave as it is, and in the case of their digits. */
static void add_percent_forms(Scrubber *scrubber, Slice secret, const char *replacement) {
    static const struct {
        const char *spared;
        const char *format;
        bool plus_for_space;
    } STYLES[] = {
        {"-._~", "%%%02X"},      {"-._~", "%%%02x"},       {"-._~/", "%%%02X"},
        {"-._~!*'()", "%%%02X"}, {"-._~", "%%%02X", true}, {"-._*", "%%%02X", true},
    };
    for (size_t style = 0; style < COUNT_OF(STYLES); style++) {
        if (slice_is_word(secret, STYLES[style].spared)) {
            add_needle(scrubber, secret, replacement);
            continue;
        }
        SCOPED(Buf) form = {0};
        for (size_t i = 0; i < secret.len; i++) {
            Slice byte = {secret.data + i, 1};
            if (STYLES[style].plus_for_space && slice_is(byte, " ")) {
                buf_add_byte(&form, '+');
            } else if (slice_is_word(byte, STYLES[style].spared)) {
                buf_add(&form, byte);
            } else {
                buf_printf(&form, STYLES[style].format, (unsigned char)*byte.data);
            }
        }
        add_needle(scrubber, buf_slice(&form), replacement);
    }
}

/* Only the characters that its neighbours have no part in are sure to be there. */
static void add_base64_forms(Scrubber *scrubber, Slice secret, const char *replacement,
                             void (*encode)(Buf *, Slice)) {
    static const size_t WRAPS[] = {64, 76};
    for (size_t offset = 0; offset < 3; offset++) {
        SCOPED(Buf) shifted = {0};
        SCOPED(Buf) text = {0};
        buf_add(&shifted, slice_head(S("\0\0"), offset));
        buf_add(&shifted, secret);
        encode(&text, buf_slice(&shifted));
        Slice sure = slice_head(buf_slice(&text), shifted.len * 4 / 3);
        add_needle(scrubber, slice_skip(sure, (offset * 4 + 2) / 3), replacement);
        if (offset > 0) {
            continue;
        }
        add_needle(scrubber, buf_slice(&text), replacement);
        for (size_t i = 0; i < COUNT_OF(WRAPS); i++) {
            for (Slice rest = sure; rest.len && sure.len > WRAPS[i];) {
                add_needle(scrubber, slice_head(rest, WRAPS[i]), replacement);
                rest = slice_skip(rest, WRAPS[i]);
            }
        }
    }
}

static bool add_lines(Scrubber *scrubber, Slice secret, const char *replacement) {
    bool any = false;
    for (Slice rest = secret; rest.len;) {
        Slice line = slice_trim(slice_split(&rest, '\n'));
        if (line.len >= LINE_MIN_BYTES && !slice_starts_with(line, S("-----"))) {
            add_needle(scrubber, line, replacement);
            any = true;
        }
    }
    return any;
}

void scrubber_add(Scrubber *scrubber, Slice secret, const char *replacement) {
    secret = slice_trim(secret);
    if (secret.len < SCRUB_MIN_BYTES) {
        return;
    }
    replacement = arena_text(&scrubber->arena, slice_of(replacement));
    if (!slice_contains(secret, S("\n")) || !add_lines(scrubber, secret, replacement)) {
        add_needle(scrubber, secret, replacement);
    }
    SCOPED(Buf) quoted = {0};
    json_quote(&quoted, secret);
    add_needle(scrubber, (Slice){quoted.data + 1, quoted.len - 2}, replacement);
    add_percent_forms(scrubber, secret, replacement);
    add_base64_forms(scrubber, secret, replacement, base64_encode);
    add_base64_forms(scrubber, secret, replacement, base64url_encode);
}

static const Needle *needle_at(const Scrubber *scrubber, Slice bytes, size_t at) {
    const Needle *needle = scrubber->buckets[bucket_of(bytes.data + at)];
    while (needle && !slice_starts_with(slice_skip(bytes, at), needle->bytes)) {
        needle = needle->next;
    }
    return needle;
}

/*
 * The first needle that begins from `*at` on and before `limit`. Moves `*at` there. One that began
 * within a stride would have the stride's last word among its early ones, so most are passed over.
 */
static const Needle *next_needle(const Scrubber *scrubber, Slice bytes, size_t *at, size_t limit) {
    if (!scrubber) {
        return NULL;
    }
    size_t stride = scrubber->stride;
    for (size_t first = *at; first < limit && first + stride - 1 + WORD_BYTES <= bytes.len;
         first += stride) {
        size_t hash = hash_of(bytes.data + first + stride - 1);
        if (!(scrubber->early_words[hash / CHAR_BIT] & 1U << hash % CHAR_BIT)) {
            continue;
        }
        for (size_t i = first; i < min_size(first + stride, limit); i++) {
            const Needle *needle = needle_at(scrubber, bytes, i);
            if (needle) {
                *at = i;
                return needle;
            }
        }
    }
    return NULL;
}

/* Appends what lies from `first` to `limit`, and any secret that begins before. Returns its end. */
static size_t replace(const Scrubber *scrubber, Buf *out, Slice bytes, size_t first, size_t limit) {
    size_t done = first;
    size_t at = 0;
    for (const Needle *needle; (needle = next_needle(scrubber, bytes, &at, limit));) {
        buf_add(out, slice_skip(slice_head(bytes, at), done));
        buf_add_text(out, needle->replacement);
        at += needle->bytes.len;
        done = max_size(done, at);
    }
    buf_add(out, slice_skip(slice_head(bytes, limit), done));
    return max_size(done, limit);
}

/* How many bytes at one end could be a part of a secret that goes on beyond it. */
static size_t doubtful(const Scrubber *scrubber, Slice bytes, bool at_end) {
    size_t count = 0;
    while (scrubber && count < bytes.len && count + 1 < scrubber->longest) {
        char byte = bytes.data[at_end ? bytes.len - 1 - count : count];
        if (!scrubber->may_be_secret[(unsigned char)byte]) {
            break;
        }
        count++;
    }
    return count;
}

size_t scrub_reach(const Scrubber *scrubber) {
    return scrubber ? scrubber->longest : 0;
}

const char *scrub_find(const Scrubber *scrubber, Slice bytes) {
    const Needle *needle = next_needle(scrubber, bytes, &(size_t){0}, bytes.len);
    return needle ? needle->replacement : NULL;
}

Slice scrub(const Scrubber *scrubber, Arena *arena, Slice bytes) {
    if (!scrub_find(scrubber, bytes)) {
        return bytes;
    }
    SCOPED(Buf) clean = {0};
    replace(scrubber, &clean, bytes, 0, bytes.len);
    return arena_copy(arena, buf_slice(&clean));
}

size_t scrub_head(const Scrubber *scrubber, Buf *out, Slice bytes) {
    return replace(scrubber, out, bytes, 0, bytes.len - doubtful(scrubber, bytes, true));
}

size_t scrub_tail(const Scrubber *scrubber, Buf *out, Slice bytes) {
    size_t left_out = doubtful(scrubber, bytes, false);
    replace(scrubber, out, bytes, left_out, bytes.len);
    return left_out;
}

void scrub_piece(const Scrubber *scrubber, Buf *held, Buf *out, Slice piece) {
    buf_add(held, piece);
    buf_consume(held, scrub_head(scrubber, out, buf_slice(held)));
}

void scrub_end(const Scrubber *scrubber, Buf *held, Buf *out) {
    replace(scrubber, out, buf_slice(held), 0, held->len);
    buf_clear(held);
}

/* `text` begins with a quote. */
static Slice first_string(Slice text) {
    size_t end = 1;
    while (end < text.len && text.data[end] != '"') {
        end += text.data[end] == '\\' ? 2 : 1;
    }
    return slice_head(text, end + 1);
}

Slice scrub_json(const Scrubber *scrubber, Arena *arena, Slice json) {
    if (!scrub_find(scrubber, json)) {
        return json;
    }
    SCOPED(Buf) clean = {0};
    for (size_t start; (start = slice_find(json, S("\""))) != NOT_FOUND;) {
        Slice literal = first_string(slice_skip(json, start));
        buf_add(&clean, slice_head(json, start));
        json = slice_skip(json, start + literal.len);
        SCOPED(Arena) scratch = {0};
        OWNED(json_t) string =
            json_loadb(literal.data, literal.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        Slice text = {json_string_value(string), json_string_length(string)};
        json_quote(&clean, scrub(scrubber, &scratch, text));
    }
    buf_add(&clean, json);
    return arena_copy(arena, buf_slice(&clean));
}
