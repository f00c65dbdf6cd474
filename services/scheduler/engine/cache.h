/*
 * The records of busy sessions as this scheduler last committed them, which saves a read for each
 * step. A copy may be stale; the commit's version check is what finds that out.
 */
#pragma once

#include "common/base/lru.h"
#include "services/scheduler/transition/transition.h"

/* The inputs of queued runs are left out, since they may be large and are seldom needed. */
void record_cache_put(Lru *cache, const SessionRecord *record);
/* Moves a record out of the cache and into `arena`. False if there is none. */
bool record_cache_take(Lru *cache, const char *id, Arena *arena, SessionRecord *out);
