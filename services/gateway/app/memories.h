/*
 * What people do with memories. A memory steers every session on its repository, as the
 * repository's own instructions do, so changing one takes the access to push there.
 */
#pragma once

#include "services/gateway/core/context.h"
#include "services/gateway/store/rows.h"

/* A `repo` has been resolved. Without one, this lists those that the caller may read. */
json_t *memories_list(Context *ctx, const char *repo, ListPage *page);
/* Adds one that is accepted from the start. */
json_t *memory_add(Context *ctx, const char *repo, Slice text);
json_t *memory_accept_proposal(Context *ctx, const char *id);
bool memory_remove(Context *ctx, const char *id);
