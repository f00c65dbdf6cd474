#include "services/guest/keeper.h"

void keeper_free(Keeper *keeper) {
    buf_free(&keeper->head);
    buf_free(&keeper->tail);
}

void keeper_add(Keeper *keeper, Slice bytes) {
    keeper->total_bytes += (int64_t)bytes.len;
    size_t room = keeper->half_bytes - keeper->head.len;
    buf_add(&keeper->head, slice_head(bytes, room));
    buf_add(&keeper->tail, slice_tail(slice_skip(bytes, room), keeper->half_bytes));
    /* Trimming only at twice the size keeps the copying in proportion to the input. */
    if (keeper->tail.len > 2 * keeper->half_bytes) {
        buf_consume(&keeper->tail, keeper->tail.len - keeper->half_bytes);
    }
}

Kept keeper_kept(const Keeper *keeper) {
    return (Kept){buf_slice(&keeper->head),
                  slice_tail(buf_slice(&keeper->tail), keeper->half_bytes), keeper->total_bytes};
}
