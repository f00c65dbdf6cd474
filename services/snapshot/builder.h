/*
 * Makes a tree of packs, which may be forged. Everything is created anew, by a single name, in a
 * folder that was itself just made and is held open; so no path is followed and nothing replaced.
 */
#pragma once

#include "services/snapshot/pack.h"

typedef struct Builder Builder;

/* Borrows `top`, an empty folder. */
Builder *builder_new(int top, Error *err);
void builder_free(Builder *builder);
DEFINE_OWNED(Builder, builder_free)

/* What makes no sense is ERR_SNAPSHOT_DAMAGED. */
bool builder_add(Builder *builder, const Pack *pack, Error *err);
/* `*keys` are the bytes of a key for each pack, or empty. They are the builder's. */
bool builder_finish(Builder *builder, Slice *keys, Error *err);
