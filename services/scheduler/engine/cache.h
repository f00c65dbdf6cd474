/*
 * The rows of busy sessions as this scheduler last committed them, which saves a read for each
 * step. A copy may be stale; the commit's version check is what finds that out.
 */
#pragma once

#include "common/base/list.h"
#include "common/base/map.h"
#include "services/scheduler/transition/transition.h"

/* A zeroed cache is empty. */
typedef struct {
    Map by_id;
    List by_age;
    size_t bytes;
} RowCache;

void row_cache_free(RowCache *cache);
void row_cache_put(RowCache *cache, const SessionRow *row);
/* Moves a row out of the cache and into `arena`. False if there is none. */
bool row_cache_take(RowCache *cache, const char *id, Arena *arena, SessionRow *out);
