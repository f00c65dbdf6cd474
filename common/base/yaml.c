#include "common/base/yaml.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <yaml.h>

/* What aliases may add, so that a small file cannot unfold into a huge one. */
#define ALIASED_MAX_BYTES (4 * MIB)
#define NODE_BYTES 16
#define STANDARD_TAG "tag:yaml.org,2002:"

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    json_t *anchors;
    size_t aliased_bytes;
} YamlReader;

static void reader_free(YamlReader *reader) {
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
    json_decref(reader->anchors);
}
DEFINE_SCOPED(YamlReader, reader_free)

static bool next_event(YamlReader *reader, Error *err) {
    yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(parser, &reader->event) ||
           fail(err, ERR_INVALID, "%s on line %zu", parser->problem, parser->problem_mark.line + 1);
}

static size_t line_of(const YamlReader *reader) {
    return reader->event.start_mark.line + 1;
}

static Slice scalar_text(const yaml_event_t *event) {
    return (Slice){(const char *)event->data.scalar.value, event->data.scalar.length};
}

/* A leading zero is octal to some readers and decimal to others, so that stays text. */
static json_t *read_number(Slice text) {
    Slice digits = slice_skip(text, text.len && (text.data[0] == '+' || text.data[0] == '-'));
    if (digits.len == 0 || !(isdigit((unsigned char)digits.data[0]) || digits.data[0] == '.') ||
        (digits.len > 1 && digits.data[0] == '0' && !strchr(".xoeE", digits.data[1]))) {
        return NULL;
    }
    SCOPED(Buf) bare = {0};
    buf_add_text(&bare, text.data[0] == '-' ? "-" : "");
    int base = slice_take_prefix(&digits, S("0x"))   ? 16
               : slice_take_prefix(&digits, S("0o")) ? 8
                                                     : 10;
    while (digits.len) {
        buf_add(&bare, slice_split(&digits, '_'));
    }
    const char *start = buf_text(&bare);
    char *end = NULL;
    errno = 0;
    long long whole = strtoll(start, &end, base);
    if (end > start && !*end && errno == 0) {
        return json_integer(whole);
    }
    double real = strtod(start, &end);
    return base == 10 && end > start && !*end && strpbrk(start, ".eE") ? json_real(real) : NULL;
}

static json_t *read_scalar(const yaml_event_t *event) {
    Slice text = scalar_text(event);
    Slice tag = slice_of((const char *)event->data.scalar.tag);
    bool typed = tag.len ? slice_take_prefix(&tag, S(STANDARD_TAG)) &&
                               slice_is_among(tag, "null bool int float")
                         : event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (typed && slice_is_among(text, "~ null Null NULL")) {
        return json_null();
    }
    if (typed && slice_is_among(text, "true True TRUE false False FALSE")) {
        return json_boolean(text.len == strlen("true"));
    }
    json_t *number = typed ? read_number(text) : NULL;
    return number ? number : json_text(text);
}

/* A tag such as `!env` asks for something that would silently not be done. */
static bool check_tag(const YamlReader *reader, const yaml_char_t *given, Error *err) {
    Slice tag = slice_of((const char *)given);
    if (tag.len > 1 && !slice_starts_with(tag, S(STANDARD_TAG))) {
        return fail(err, ERR_INVALID,
                    "the tag on line %zu means nothing here; if it is text, quote it",
                    line_of(reader));
    }
    return true;
}

// NOLINTBEGIN(misc-no-recursion): `depth` stops at JSON_MAX_DEPTH.
static bool count_nodes(YamlReader *reader, json_t *value, int depth) {
    reader->aliased_bytes += NODE_BYTES + json_string_length(value);
    bool fits = reader->aliased_bytes <= ALIASED_MAX_BYTES &&
                (depth < JSON_MAX_DEPTH || !(json_is_array(value) || json_is_object(value)));
    for (size_t i = 0; fits && i < json_array_size(value); i++) {
        fits = count_nodes(reader, json_array_get(value, i), depth + 1);
    }
    for (void *at = json_object_iter(value); fits && at; at = json_object_iter_next(value, at)) {
        reader->aliased_bytes += strlen(json_object_iter_key(at));
        fits = count_nodes(reader, json_object_iter_value(at), depth + 1);
    }
    return fits;
}

static json_t *read_alias(YamlReader *reader, int depth, Error *err) {
    json_t *value = json_object_get(reader->anchors, (const char *)reader->event.data.alias.anchor);
    if (!value) {
        return fail_null(err, ERR_INVALID,
                         "the alias on line %zu names no anchor above; if it is text, quote it",
                         line_of(reader));
    }
    if (!count_nodes(reader, value, depth)) {
        return fail_null(err, ERR_INVALID,
                         "the alias on line %zu makes the file too large or too deep",
                         line_of(reader));
    }
    return json_deep_copy(value);
}

static json_t *read_value(YamlReader *reader, int depth, Error *err);

static bool read_sequence(YamlReader *reader, int depth, json_t *out, Error *err) {
    while (next_event(reader, err)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) {
            return true;
        }
        json_t *item = read_value(reader, depth + 1, err);
        if (!item) {
            return false;
        }
        json_array_append_new(out, item);
    }
    return false;
}

/* Of the mappings that `<<` names, an earlier one wins. */
static bool merge(json_t *into, json_t *value, size_t line, Error *err) {
    OWNED(json_t) sources = json_is_array(value) ? json_incref(value) : json_pack("[O]", value);
    JSON_EACH (item, sources) {
        if (json_object_update_missing(into, item) != 0) {
            return fail(err, ERR_INVALID, "the << on line %zu must name mappings", line);
        }
    }
    return true;
}

static bool read_mapping(YamlReader *reader, int depth, json_t *out, Error *err) {
    const yaml_event_t *event = &reader->event;
    OWNED(json_t) merged = json_object();
    while (next_event(reader, err)) {
        size_t line = line_of(reader);
        if (event->type == YAML_MAPPING_END_EVENT) {
            return json_object_update_missing(out, merged) == 0;
        }
        bool scalar = event->type == YAML_SCALAR_EVENT;
        bool merges =
            scalar && event->data.scalar.plain_implicit && slice_is(scalar_text(event), "<<");
        OWNED(json_t) written = scalar ? json_text(scalar_text(event)) : NULL;
        OWNED(json_t) node = read_value(reader, depth + 1, err);
        if (!node) {
            return false;
        }
        const char *key = json_string_value(scalar ? written : node);
        if (!key || json_object_get(out, key)) {
            return fail(err, ERR_INVALID, "the key on line %zu is %s", line,
                        key ? "there twice" : "not text");
        }
        OWNED(json_t) value = next_event(reader, err) ? read_value(reader, depth + 1, err) : NULL;
        if (!value || (merges && !merge(merged, value, line, err))) {
            return false;
        }
        if (!merges) {
            json_object_set(out, key, value);
        }
    }
    return false;
}

/* The reader is at the value's first event, and is left at its last. */
static json_t *read_value(YamlReader *reader, int depth, Error *err) {
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT) {
        return read_alias(reader, depth, err);
    }
    /* Scalars, sequences and mappings all begin with an anchor and a tag. */
    SCOPED(Buf) anchor = {0};
    buf_add(&anchor, slice_of((const char *)event->data.scalar.anchor));
    if (!check_tag(reader, event->data.scalar.tag, err)) {
        return NULL;
    }
    OWNED(json_t) value = NULL;
    if (event->type == YAML_SCALAR_EVENT) {
        value = read_scalar(event);
    } else if (depth == JSON_MAX_DEPTH) {
        return fail_null(err, ERR_INVALID, "line %zu is nested too deeply", line_of(reader));
    } else {
        bool mapping = event->type == YAML_MAPPING_START_EVENT;
        value = mapping ? json_object() : json_array();
        if (!(mapping ? read_mapping : read_sequence)(reader, depth, value, err)) {
            return NULL;
        }
    }
    if (anchor.len) {
        json_object_set(reader->anchors, buf_text(&anchor), value);
    }
    return STEAL(value);
}
// NOLINTEND(misc-no-recursion)

/* A `---` with nothing after it makes one of these. */
static bool is_empty_document(const yaml_event_t *event) {
    return event->type == YAML_SCALAR_EVENT && event->data.scalar.plain_implicit &&
           event->data.scalar.length == 0;
}

json_t *yaml_to_json(Slice text, Error *err) {
    SCOPED(YamlReader) reader = {.anchors = json_object()};
    REQUIRE(yaml_parser_initialize(&reader.parser));
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)(text.len ? text.data : ""),
                                 text.len);
    OWNED(json_t) document = NULL;
    while (next_event(&reader, err)) {
        if (reader.event.type == YAML_STREAM_END_EVENT) {
            return document ? STEAL(document) : json_object();
        }
        if (reader.event.type != YAML_DOCUMENT_START_EVENT) {
            continue;
        }
        if (!next_event(&reader, err)) {
            return NULL;
        }
        if (is_empty_document(&reader.event)) {
            continue;
        }
        if (document) {
            return fail_null(err, ERR_INVALID,
                             "a second document begins on line %zu; remove the --- above it",
                             line_of(&reader));
        }
        document = read_value(&reader, 0, err);
        if (!document) {
            return NULL;
        }
    }
    return NULL;
}

json_t *yaml_settings(Slice text, Error *err) {
    json_t *settings = yaml_to_json(text, err);
    const char *key = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(settings, next, key, value) {
        if (slice_starts_with(slice_of(key), S("x-"))) {
            json_object_del(settings, key);
        }
    }
    return settings;
}
