/* Keeps the start and the end of an output of any length, in fixed memory. */
#pragma once

#include "proto/messages/guest.h"

/* Set `half_bytes`, and zero the rest. */
typedef struct {
    size_t half_bytes;
    Buf head;
    Buf tail;
    int64_t total_bytes;
} Truncator;

static inline void truncator_free(Truncator *truncator) {
    buf_free(&truncator->head);
    buf_free(&truncator->tail);
}

static inline void truncator_add(Truncator *truncator, Slice bytes) {
    truncator->total_bytes += (int64_t)bytes.len;
    size_t room = truncator->half_bytes - truncator->head.len;
    buf_add(&truncator->head, slice_head(bytes, room));
    buf_add(&truncator->tail, slice_tail(slice_skip(bytes, room), truncator->half_bytes));
    /* Trimming only at twice the size keeps the copying in proportion to the input. */
    if (truncator->tail.len > 2 * truncator->half_bytes) {
        buf_consume(&truncator->tail, truncator->tail.len - truncator->half_bytes);
    }
}

/* Borrows from `truncator`. */
static inline Kept truncator_kept(const Truncator *truncator) {
    return (Kept){buf_slice(&truncator->head),
                  slice_tail(buf_slice(&truncator->tail), truncator->half_bytes),
                  truncator->total_bytes};
}
