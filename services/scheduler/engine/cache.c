#include "services/scheduler/engine/cache.h"

#define QUEUED_RUN_COST_BYTES 256

typedef struct {
    SessionRecord record;
    Arena arena;
} CachedRecord;

static void entry_free(void *entry) {
    arena_free(&((CachedRecord *)entry)->arena);
    free(entry);
}

static const LruRules CACHE_RULES = {16 * MIB, HOUR_MS, entry_free};

static const char *copy_text(Arena *arena, const char *text) {
    return arena_text(arena, slice_of(text));
}

void record_cache_put(Lru *cache, const SessionRecord *record) {
    CachedRecord *entry = NEW(CachedRecord);
    Arena *arena = &entry->arena;
    SessionRow *row = &entry->record.row;
    *row = record->row;
    row->id = copy_text(arena, row->id);
    row->state = arena_copy(arena, row->state);
    row->open_runs = arena_copy(arena, row->open_runs);
    row->log_mac = arena_copy(arena, row->log_mac);
    row->keyring = arena_copy(arena, row->keyring);
    EACH (run, record->queued) {
        *ARRAY_PUSH(arena, &entry->record.queued) = (QueuedRun){
            copy_text(arena, run->id),       copy_text(arena, run->parent),
            copy_text(arena, run->workflow), .lacks_input = true,
            .steers = run->steers,           .answers = copy_text(arena, run->answers),
        };
    }
    lru_put(cache, &CACHE_RULES, row->id, entry,
            sizeof(CachedRecord) + row->state.len + row->open_runs.len + row->keyring.len +
                record->queued.count * QUEUED_RUN_COST_BYTES);
}

bool record_cache_take(Lru *cache, const char *id, Arena *arena, SessionRecord *out) {
    CachedRecord *entry = lru_take(cache, id);
    if (!entry) {
        return false;
    }
    *out = entry->record;
    arena_absorb(arena, &entry->arena);
    entry_free(entry);
    return true;
}
