#include "common/base/yaml.h"

#include <yaml.h>

DEFINE_SCOPED(yaml_parser_t, yaml_parser_delete)
DEFINE_SCOPED(yaml_event_t, yaml_event_delete)

static bool next_event(yaml_parser_t *parser, yaml_event_t *event, Error *err) {
    yaml_event_delete(event);
    return yaml_parser_parse(parser, event) ||
           fail(err, ERR_INVALID, "%s on line %zu", parser->problem, parser->problem_mark.line + 1);
}

static Slice scalar_text(const yaml_event_t *event) {
    return (Slice){(const char *)event->data.scalar.value, event->data.scalar.length};
}

static json_t *read_scalar(const yaml_event_t *event) {
    bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    json_t *literal = plain ? json_parse(scalar_text(event), IGNORE_ERROR) : NULL;
    return literal ? literal : json_text(scalar_text(event));
}

/* `event` is the value's first event, and is left at its last. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` stops at JSON_MAX_DEPTH.
static json_t *read_value(yaml_parser_t *parser, yaml_event_t *event, int depth, Error *err) {
    if (event->type == YAML_SCALAR_EVENT) {
        return read_scalar(event);
    }
    bool mapping = event->type == YAML_MAPPING_START_EVENT;
    if ((!mapping && event->type != YAML_SEQUENCE_START_EVENT) || depth == JSON_MAX_DEPTH) {
        fail(err, ERR_INVALID, "line %zu has no JSON form", event->start_mark.line + 1);
        return NULL;
    }
    OWNED(json_t) collection = mapping ? json_object() : json_array();
    while (next_event(parser, event, err)) {
        if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT) {
            return STEAL(collection);
        }
        if (mapping && event->type != YAML_SCALAR_EVENT) {
            fail(err, ERR_INVALID, "the key on line %zu is not text", event->start_mark.line + 1);
            return NULL;
        }
        OWNED(json_t) key = mapping ? json_text(scalar_text(event)) : NULL;
        if (key && json_object_get(collection, json_string_value(key))) {
            fail(err, ERR_INVALID, "the key on line %zu is there twice",
                 event->start_mark.line + 1);
            return NULL;
        }
        json_t *value = !key || next_event(parser, event, err)
                            ? read_value(parser, event, depth + 1, err)
                            : NULL;
        if (!value) {
            return NULL;
        }
        if (key) {
            json_object_set_new(collection, json_string_value(key), value);
        } else {
            json_array_append_new(collection, value);
        }
    }
    return NULL;
}

json_t *yaml_to_json(Slice text, Error *err) {
    SCOPED(yaml_parser_t) parser;
    SCOPED(yaml_event_t) event = {0};
    REQUIRE(yaml_parser_initialize(&parser));
    yaml_parser_set_input_string(&parser, (const unsigned char *)(text.len ? text.data : ""),
                                 text.len);
    do {
        if (!next_event(&parser, &event, err)) {
            return NULL;
        }
    } while (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT);
    return event.type == YAML_STREAM_END_EVENT ? json_object()
                                               : read_value(&parser, &event, 0, err);
}
