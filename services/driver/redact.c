#include "services/driver/redact.h"

Kept redact_kept(const Scrubber *redactor, Arena *arena, Kept kept) {
    SCOPED(Buf) head = {0};
    SCOPED(Buf) tail = {0};
    int64_t left_out = kept.total_bytes - (int64_t)(kept.head.len + kept.tail.len);
    if (!redactor) {
        return kept;
    }
    if (left_out) {
        left_out += (int64_t)(kept.head.len - scrub_head(redactor, &head, kept.head));
        left_out += (int64_t)scrub_tail(redactor, &tail, kept.tail);
    } else {
        SCOPED(Buf) held = {0};
        scrub_piece(redactor, &held, &head, kept.head);
        scrub_piece(redactor, &held, &head, kept.tail);
        scrub_end(redactor, &held, &head);
    }
    return (Kept){arena_copy(arena, buf_slice(&head)), arena_copy(arena, buf_slice(&tail)),
                  left_out + (int64_t)(head.len + tail.len)};
}

Slice redact_head(const Scrubber *redactor, Arena *arena, Slice text) {
    SCOPED(Buf) clean = {0};
    scrub_head(redactor, &clean, text);
    return arena_copy(arena, buf_slice(&clean));
}

void redact_error(const Scrubber *redactor, Error *err) {
    SCOPED(Arena) arena = {0};
    Slice message = slice_of(err->message);
    if (scrub_find(redactor, message)) {
        error_reword(err, err->code, "%s", scrub(redactor, &arena, message).data);
    }
}
