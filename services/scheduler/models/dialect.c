#include "services/scheduler/models/dialect.h"

#include "common/crypto/encoding.h"

void transcript_free(Transcript *transcript) {
    buf_free(&transcript->system);
    buf_free(&transcript->messages);
    buf_free(&transcript->postponed);
    *transcript = (Transcript){0};
}

void transcript_mark(Transcript *transcript) {
    transcript->breakpoints[1] = transcript->messages.len - 1;
}

/* A provider looks back only 20 blocks for a cached prefix, and one reply may add more. */
void transcript_pass_mark(Transcript *transcript) {
    transcript->breakpoints[0] = transcript->breakpoints[1];
}

void transcript_write_messages(Buf *out, const Transcript *transcript, bool cached) {
    Slice bytes = buf_slice(&transcript->messages);
    size_t copied = 0;
    for (size_t i = 0; cached && i < COUNT_OF(transcript->breakpoints); i++) {
        size_t at = transcript->breakpoints[i];
        if (at > copied) {
            buf_add(out, slice_skip(slice_head(bytes, at), copied));
            buf_add(out, S(CACHE_BREAKPOINT));
            copied = at;
        }
    }
    buf_add(out, slice_skip(bytes, copied));
}

bool picture_belongs_to(const Block *block, const Block *result) {
    return text_equal(block->type, BLOCK_PICTURE) && text_equal(block->call_id, result->call_id);
}

void picture_quote_url(Buf *out, const Block *image) {
    buf_printf(out, "\"data:%s;base64,", image->media_type);
    base64_encode(out, image->text);
    buf_add_byte(out, '"');
}

void request_add_cache_key(json_t *fields, const Transcript *transcript,
                           const RequestOptions *options) {
    unsigned quirks = transcript->quirks & (QUIRK_CACHE_KEY | QUIRK_NO_CACHE_KEY);
    if (quirks == QUIRK_CACHE_KEY && !text_empty(options->cache_key)) {
        json_object_set_new(fields, "prompt_cache_key", json_string(options->cache_key));
    }
}

/* This is JSON Merge Patch (RFC 7396). */
// NOLINTNEXTLINE(misc-no-recursion): parsed JSON is at most JSON_MAX_DEPTH deep.
static void merge_patch(json_t *fields, json_t *patch) {
    JSON_EACH_MEMBER (name, value, patch) {
        if (json_is_null(value)) {
            json_object_del(fields, name);
        } else if (json_is_object(value)) {
            if (!json_is_object(json_object_get(fields, name))) {
                json_object_set_new(fields, name, json_object());
            }
            merge_patch(json_object_get(fields, name), value);
        } else {
            json_object_set(fields, name, value);
        }
    }
}

void request_open(Buf *out, json_t *fields, const RequestOptions *options) {
    for (size_t i = 0; i < COUNT_OF(options->patches); i++) {
        if (options->patches[i].len) {
            OWNED(json_t) patch = json_parse(options->patches[i], IGNORE_ERROR);
            merge_patch(fields, patch);
        }
    }
    /* The operator's own limit would have a refresh pay for a whole reply. */
    if (options->only_caches) {
        json_object_del(fields, "max_completion_tokens");
        json_object_set_new(fields, "max_tokens", json_integer(1));
    }
    json_write(out, fields);
    json_decref(fields);
    buf_truncate(out, out->len - 1);
    if (options->tools) {
        buf_add(out, S(",\"tools\":"));
        buf_add_text(out, options->tools);
    }
}
