#include "common/base/dotenv.h"

#include "common/base/map.h"
#include "common/base/utf8.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    Arena *arena;
    Slice rest;
    Dotenv entries; /* with room for all from the start, so that they stay in place */
    Map *by_name;
    size_t value_bytes;
} Reader;

bool variable_name_valid(Slice name) {
    return name.len && name.len <= VARIABLE_NAME_MAX_BYTES && slice_is_word(name, "_") &&
           !isdigit((unsigned char)name.data[0]);
}

static DotenvEntry *find(const Reader *reader, Slice name) {
    char key[VARIABLE_NAME_MAX_BYTES + 1] = "";
    return variable_name_valid(name) ? map_get(reader->by_name, memcpy(key, name.data, name.len))
                                     : NULL;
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
static bool expand(const Reader *reader, Slice *text, Buf *out, Error *err) {
    const DotenvEntry *entry = find(reader, slice_split(text, '}'));
    if (!entry || !entry->value) {
        return fail(err, ERR_INVALID,
                    "${...} names nothing that is set above; if it is meant as it stands, put the "
                    "value in single quotes");
    }
    buf_add_text(out, entry->value);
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

static bool read_quoted(Reader *reader, Slice closer, Buf *out, Error *err) {
    Slice *text = &reader->rest;
    bool cooked = slice_is(closer, "\"");
    while (!slice_take_prefix(text, closer)) {
        if (text->len == 0) {
            return fail(err, ERR_INVALID, "a quote is never closed");
        }
        if (cooked && slice_take_prefix(text, S("${"))) {
            if (!expand(reader, text, out, err)) {
                return false;
            }
        } else if (!cooked || !take_escape(text, out)) {
            move_byte(text, out);
        }
    }
    skip_blanks(text);
    return at_line_end(*text) || text->data[0] == '#' ||
           fail(err, ERR_INVALID,
                "more follows the closing quote; put the whole value in quotes "
                "of a kind that it does not hold");
}

static bool read_bare(Reader *reader, bool after_blank, Buf *out, Error *err) {
    Slice *text = &reader->rest;
    size_t kept = 0;
    while (!at_line_end(*text) && !(after_blank && text->data[0] == '#')) {
        after_blank = isblank((unsigned char)text->data[0]);
        if (!slice_take_prefix(text, S("${"))) {
            move_byte(text, out);
        } else if (!expand(reader, text, out, err)) {
            return false;
        }
        kept = after_blank ? kept : out->len;
    }
    buf_truncate(out, kept);
    return true;
}

static bool read_value(Reader *reader, Buf *out, Error *err) {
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

static Slice take_word(Slice *text) {
    size_t len = 0;
    while (len < text->len && slice_is_word((Slice){text->data + len, 1}, "_")) {
        len++;
    }
    Slice word = slice_head(*text, len);
    *text = slice_skip(*text, len);
    skip_blanks(text);
    return word;
}

static bool read_entry(Reader *reader, int line, Error *err) {
    Slice *text = &reader->rest;
    Slice name = take_word(text);
    if (slice_is_any_case(name, "export") && !slice_starts_with(*text, S("="))) {
        name = take_word(text);
    }
    SCOPED(Buf) value = {.limit = DOTENV_MAX_BYTES};
    bool assigns = slice_take_prefix(text, S("=")) || slice_take_prefix(text, S(": "));
    if (!variable_name_valid(name) || !(assigns || at_line_end(*text) || text->data[0] == '#')) {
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
    Reader reader = {arena, buf_slice(&text), {room, 0, DOTENV_ENTRIES_MAX}, &by_name};
    for (int line = 1; reader.rest.len;) {
        Slice start = reader.rest;
        skip_blanks(&reader.rest);
        bool blank = at_line_end(reader.rest) || reader.rest.data[0] == '#';
        if (!blank && !read_entry(&reader, line, err)) {
            return error_wrap(err, "line %d", line);
        }
        slice_split(&reader.rest, '\n');
        line += (int)slice_count(slice_head(start, start.len - reader.rest.len), S("\n"));
    }
    *out = reader.entries;
    return true;
}
