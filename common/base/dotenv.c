#include "common/base/dotenv.h"

#include "common/base/map.h"
#include "common/base/utf8.h"

#include <ctype.h>
#include <string.h>

#define NAME_PUNCTUATION "_.-"

typedef struct {
    Arena *arena;
    Slice rest;
    Dotenv entries; /* It has room for all from the start, so that they stay in place. */
    Map *by_name;
    size_t value_bytes;
} DotenvReader;

bool variable_name_valid(Slice name) {
    return name.len && name.len <= VARIABLE_NAME_MAX_BYTES && slice_is_word(name, "_") &&
           !isdigit((unsigned char)name.data[0]);
}

/* Some readers allow dots and dashes, so such a line is read, for the caller to pass over. */
static bool is_name(Slice name) {
    return name.len && name.len <= VARIABLE_NAME_MAX_BYTES &&
           slice_is_word(name, NAME_PUNCTUATION) && variable_name_valid(slice_head(name, 1));
}

static DotenvEntry *find(const DotenvReader *reader, Slice name) {
    char key[VARIABLE_NAME_MAX_BYTES + 1] = "";
    return is_name(name) ? map_get(reader->by_name, memcpy(key, name.data, name.len)) : NULL;
}

static const char *value_of(const DotenvReader *reader, Slice name) {
    const DotenvEntry *entry = find(reader, name);
    return entry ? entry->value : NULL;
}

static Slice take_word(Slice *text, const char *punctuation) {
    size_t len = 0;
    while (len < text->len && slice_is_word((Slice){text->data + len, 1}, punctuation)) {
        len++;
    }
    Slice word = slice_head(*text, len);
    *text = slice_skip(*text, len);
    return word;
}

static bool fail_too_large(Error *err) {
    return fail(err, ERR_TOO_LARGE, "there are over %d variables, or over %ld bytes of values",
                DOTENV_ENTRIES_MAX, DOTENV_MAX_BYTES);
}

static bool skip_blanks(Slice *text) {
    size_t before = text->len;
    while (slice_take_prefix(text, S(" ")) || slice_take_prefix(text, S("\t")) ||
           slice_take_prefix(text, S("\xC2\xA0"))) {
    }
    return text->len < before;
}

static bool at_line_end(Slice text) {
    return text.len == 0 || text.data[0] == '\n';
}

/* `*text` follows a "${". */
static bool expand_braces(const DotenvReader *reader, Slice *text, Buf *out, Error *err) {
    const char *value = value_of(reader, take_word(text, "_"));
    bool if_empty = slice_take_prefix(text, S(":"));
    bool has_default = slice_take_prefix(text, S("-"));
    Slice fallback = slice_head(*text, slice_find(*text, S("}")));
    if (fallback.len == text->len || slice_contains(fallback, S("$")) ||
        slice_contains(fallback, S("\n")) ||
        (!has_default && (if_empty || fallback.len || !value))) {
        return fail(err, ERR_INVALID,
                    "${...} must name what is set above, or be ${NAME:-text}; if it is meant as it "
                    "stands, put the value in single quotes");
    }
    *text = slice_skip(*text, fallback.len + 1);
    buf_add(out, value && (*value || !if_empty) ? slice_of(value) : fallback);
    return true;
}

/* `*text` follows a "$", which stays if no name from above follows, as in many a password. */
static bool expand(const DotenvReader *reader, Slice *text, Buf *out, Error *err) {
    Slice after = *text;
    const char *value = value_of(reader, take_word(&after, "_"));
    if (value) {
        *text = after;
        buf_add_text(out, value);
    } else if (!slice_take_prefix(text, S("{"))) {
        buf_add_byte(out, '$');
    } else if (!expand_braces(reader, text, out, err)) {
        return false;
    }
    return !out->overflowed || fail_too_large(err);
}

static void move_byte(Slice *text, Buf *out) {
    buf_add(out, slice_head(*text, 1));
    *text = slice_skip(*text, 1);
}

static bool take_escape(Slice *text, Buf *out) {
    static const char *const ESCAPES[][2] = {
        {"\\n", "\n"}, {"\\r", "\r"}, {"\\t", "\t"}, {"\\\"", "\""}, {"\\\\", "\\"}, {"\\$", "$"},
    };
    for (size_t i = 0; i < COUNT_OF(ESCAPES); i++) {
        if (slice_take_prefix(text, slice_of(ESCAPES[i][0]))) {
            buf_add_text(out, ESCAPES[i][1]);
            return true;
        }
    }
    return false;
}

static bool at_value_end(Slice text) {
    skip_blanks(&text);
    return at_line_end(text) || text.data[0] == '#';
}

static bool read_quoted(DotenvReader *reader, Slice closer, Buf *out, Error *err) {
    Slice *text = &reader->rest;
    bool cooked = slice_is(closer, "\"");
    bool escapes_quotes = false;
    while (!slice_take_prefix(text, closer)) {
        if (text->len == 0) {
            return fail(err, ERR_INVALID, "a quote is never closed");
        }
        if (cooked && slice_take_prefix(text, S("$"))) {
            if (!expand(reader, text, out, err)) {
                return false;
            }
        } else if (slice_is(closer, "'") && slice_starts_with(*text, S("\\'")) &&
                   (escapes_quotes || !at_value_end(slice_skip(*text, 2)))) {
            /* A Windows path may end in a backslash, so only one in mid-value is an escape. */
            escapes_quotes = true;
            *text = slice_skip(*text, 1);
            move_byte(text, out);
        } else if (!cooked || !take_escape(text, out)) {
            move_byte(text, out);
        }
    }
    return at_value_end(*text) ||
           fail(err, ERR_INVALID,
                "more follows the closing quote; put the whole value in quotes "
                "of a kind that it does not hold");
}

static bool read_bare(DotenvReader *reader, bool after_blank, Buf *out, Error *err) {
    Slice *text = &reader->rest;
    size_t kept = 0;
    while (!at_line_end(*text) && !(after_blank && text->data[0] == '#')) {
        after_blank = isblank((unsigned char)text->data[0]);
        if (!slice_take_prefix(text, S("$"))) {
            move_byte(text, out);
        } else if (!expand(reader, text, out, err)) {
            return false;
        }
        kept = after_blank ? kept : out->len;
    }
    buf_truncate(out, kept);
    return true;
}

static bool read_value(DotenvReader *reader, Buf *out, Error *err) {
    /* Word processors and chat programs curl them. */
    static const char *const QUOTES[][2] = {
        {"\"", "\""}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"},
    };
    bool after_blank = skip_blanks(&reader->rest);
    for (size_t i = 0; i < COUNT_OF(QUOTES); i++) {
        if (slice_take_prefix(&reader->rest, slice_of(QUOTES[i][0]))) {
            return read_quoted(reader, slice_of(QUOTES[i][1]), out, err);
        }
    }
    return read_bare(reader, after_blank, out, err);
}

static Slice take_name(Slice *text) {
    bool quoted = slice_take_prefix(text, S("'"));
    Slice name = take_word(text, NAME_PUNCTUATION);
    if (quoted && !slice_take_prefix(text, S("'"))) {
        return S("");
    }
    skip_blanks(text);
    return name;
}

static bool read_entry(DotenvReader *reader, int line, Error *err) {
    Slice *text = &reader->rest;
    Slice name = take_name(text);
    if (slice_is_any_case(name, "export") && !slice_starts_with(*text, S("="))) {
        name = take_name(text);
    }
    SCOPED(Buf) value = {.limit = DOTENV_MAX_BYTES};
    bool assigns = slice_take_prefix(text, S("=")) || slice_take_prefix(text, S(": "));
    if (!is_name(name) || !(assigns || at_value_end(*text))) {
        return fail(err, ERR_INVALID,
                    "expected NAME=value, with a name of letters, digits and underscores; a value "
                    "of several lines needs quotes");
    }
    if (assigns && !read_value(reader, &value, err)) {
        return false;
    }
    reader->value_bytes += value.len;
    if (value.overflowed || reader->value_bytes > DOTENV_MAX_BYTES ||
        reader->entries.count == DOTENV_ENTRIES_MAX) {
        return fail_too_large(err);
    }
    DotenvEntry *entry = find(reader, name);
    if (!entry) {
        entry = &reader->entries.items[reader->entries.count++];
        entry->name = arena_text(reader->arena, name);
        map_put(reader->by_name, entry->name, entry);
    }
    entry->value = assigns ? arena_text(reader->arena, buf_slice(&value)) : NULL;
    entry->line = line;
    return true;
}

bool dotenv_parse(Slice file, Arena *arena, Dotenv *out, Error *err) {
    SCOPED(Buf) text = {0};
    if (file.len > DOTENV_MAX_BYTES) {
        return fail(err, ERR_TOO_LARGE, "it is over %ld bytes", DOTENV_MAX_BYTES);
    }
    if (!utf8_from_file(&text, file)) {
        return fail(err, ERR_INVALID, "it is neither UTF-8 nor UTF-16 text; save it as UTF-8");
    }
    SCOPED(Map) by_name = {0};
    DotenvEntry *room = arena_alloc(arena, DOTENV_ENTRIES_MAX * sizeof(DotenvEntry));
    DotenvReader reader = {arena, buf_slice(&text), {room, 0, DOTENV_ENTRIES_MAX}, &by_name};
    for (int line = 1; reader.rest.len;) {
        Slice start = reader.rest;
        skip_blanks(&reader.rest);
        bool blank = at_value_end(reader.rest);
        if (!blank && !read_entry(&reader, line, err)) {
            return error_wrap(err, "line %d", line);
        }
        slice_split(&reader.rest, '\n');
        line += (int)slice_count(slice_head(start, start.len - reader.rest.len), S("\n"));
    }
    *out = reader.entries;
    return true;
}
