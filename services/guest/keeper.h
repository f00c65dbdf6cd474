/* Keeps the start and the end of an output of any length, in fixed memory. */
#pragma once

#include "proto/messages/guest.h"

/* Set `half_bytes`, and zero the rest. */
typedef struct {
    size_t half_bytes;
    Buf head;
    Buf tail;
    int64_t total_bytes;
} Keeper;

void keeper_free(Keeper *keeper);
void keeper_add(Keeper *keeper, Slice bytes);
/* Borrows from `keeper`. */
Kept keeper_kept(const Keeper *keeper);
