/*
 * A message is its length, the length of its headers, a CRC-32 of those two, the headers, the
 * payload, and a CRC-32 of all that. Numbers are big-endian.
 */
#include "services/scheduler/models/hosts/event_stream.h"

#include "common/crypto/encoding.h"
#include "services/scheduler/models/reply.h"

#include <zlib.h>

#define NUMBER_BYTES ((size_t)4)
#define PRELUDE_BYTES (3 * NUMBER_BYTES)

enum {
    TYPE_BYTES = 6,
    TYPE_STRING = 7,
};
/* The size of a header's value, by its type. Those of bytes and strings come with their own. */
static const size_t VALUE_BYTES[] = {0, 0, 1, 2, 4, 8, 0, 0, 8, 16};

void aws_event_parser_free(AwsEventParser *parser) {
    buf_free(&parser->pending);
}

static Slice take(Slice *rest, size_t count) {
    Slice taken = slice_head(*rest, count);
    *rest = slice_skip(*rest, count);
    return taken;
}

static size_t take_number(Slice *rest, size_t count) {
    Slice bytes = take(rest, count);
    size_t number = 0;
    for (size_t i = 0; i < bytes.len; i++) {
        number = number << 8 | (unsigned char)bytes.data[i];
    }
    return number;
}

static bool ends_in_its_crc(Slice bytes) {
    Slice covered = take(&bytes, bytes.len - NUMBER_BYTES);
    return crc32_z(0, (const Bytef *)covered.data, covered.len) ==
           take_number(&bytes, NUMBER_BYTES);
}

/* Returns an empty slice if there is none. */
static Slice header(Slice headers, const char *wanted) {
    while (headers.len) {
        Slice name = take(&headers, take_number(&headers, 1));
        size_t type = take_number(&headers, 1);
        if (type >= COUNT_OF(VALUE_BYTES)) {
            break;
        }
        bool counted = type == TYPE_BYTES || type == TYPE_STRING;
        Slice value = take(&headers, counted ? take_number(&headers, 2) : VALUE_BYTES[type]);
        if (slice_is(name, wanted)) {
            return value;
        }
    }
    return S("");
}

/* Writes it in Anthropic's form, and under Anthropic's name where that decides on a retry. */
static void write_exception(Buf *out, Slice headers, const json_t *payload) {
    Slice type = header(headers, ":exception-type");
    Slice message = json_slice_at(payload, "message");
    if (type.len == 0) {
        type = header(headers, ":error-code");
        message = header(headers, ":error-message");
    } else if (slice_is(type, "validationException")) {
        type = S("invalid_request_error");
    } else if (slice_is(type, "throttlingException")) {
        type = S("rate_limit_error");
    }
    OWNED(json_t) event = json_pack("{ss s{so so}}", "type", "error", "error", "type",
                                    json_text(type), "message", json_text(message));
    json_write(out, event);
}

static bool fail_garbled(Error *err) {
    return fail_transient(err, ERR_MODEL, "Bedrock's event stream is garbled");
}

static bool deliver(const AwsEventParser *parser, Slice headers, Slice body, Error *err) {
    OWNED(json_t) payload = json_parse_repairing(body, IGNORE_ERROR);
    SCOPED(Buf) data = {0};
    if (!slice_is(header(headers, ":message-type"), "event")) {
        write_exception(&data, headers, payload);
    } else if (!slice_is(header(headers, ":event-type"), "chunk")) {
        return true;
    } else if (!payload || !base64_decode(&data, json_slice_at(payload, "bytes"))) {
        return fail_garbled(err);
    }
    return parser->handler(parser->arg, &(SseEvent){S(""), buf_slice(&data)}, err);
}

bool aws_event_feed(void *arg, Slice bytes, Error *err) {
    AwsEventParser *parser = arg;
    buf_add(&parser->pending, bytes);
    Slice rest = buf_slice(&parser->pending);
    while (rest.len >= PRELUDE_BYTES) {
        Slice prelude = rest;
        size_t total = take_number(&prelude, NUMBER_BYTES);
        size_t header_bytes = take_number(&prelude, NUMBER_BYTES);
        if (!ends_in_its_crc(slice_head(rest, PRELUDE_BYTES))) {
            if (parser->begun) {
                return fail_garbled(err);
            }
            return fail(err, ERR_MODEL, "the answer is not Bedrock's event stream");
        }
        parser->begun = true;
        if (total > SSE_EVENT_MAX_BYTES || total < PRELUDE_BYTES + header_bytes + NUMBER_BYTES) {
            return fail_garbled(err);
        }
        if (rest.len < total) {
            break;
        }
        Slice message = take(&rest, total);
        if (!ends_in_its_crc(message)) {
            return fail_garbled(err);
        }
        Slice inside = slice_skip(slice_head(message, total - NUMBER_BYTES), PRELUDE_BYTES);
        Slice headers = take(&inside, header_bytes);
        if (!deliver(parser, headers, inside, err)) {
            return false;
        }
    }
    buf_consume(&parser->pending, parser->pending.len - rest.len);
    return true;
}
