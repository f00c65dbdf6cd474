#include "services/scheduler/engine/cache.h"

#define CACHE_MAX_BYTES (16 * MIB)

typedef struct {
    ListNode node;
    SessionRow row;
    Arena arena;
} CachedRow;

static size_t weight(const CachedRow *entry) {
    return sizeof(CachedRow) + entry->row.state.len + entry->row.open_runs.len +
           entry->row.keyring.len;
}

static void evict(RowCache *cache, CachedRow *entry) {
    cache->bytes -= weight(entry);
    list_remove(&cache->by_age, &entry->node);
    map_remove(&cache->by_id, entry->row.id);
    arena_free(&entry->arena);
    free(entry);
}

static void shrink(RowCache *cache, size_t max_bytes) {
    LIST_EACH (entry, &cache->by_age, CachedRow, node) {
        if (cache->bytes <= max_bytes) {
            break;
        }
        evict(cache, entry);
    }
}

static SessionRow session_row_copy(Arena *arena, const SessionRow *row) {
    SessionRow copy = *row;
    copy.id = arena_text(arena, slice_of(row->id));
    copy.state = arena_copy(arena, row->state);
    copy.open_runs = arena_copy(arena, row->open_runs);
    copy.log_mac = arena_copy(arena, row->log_mac);
    copy.keyring = arena_copy(arena, row->keyring);
    return copy;
}

void row_cache_free(RowCache *cache) {
    shrink(cache, 0);
    map_free(&cache->by_id);
}

void row_cache_put(RowCache *cache, const SessionRow *row) {
    CachedRow *entry = NEW(CachedRow);
    entry->row = session_row_copy(&entry->arena, row);
    map_put(&cache->by_id, row->id, entry);
    list_append(&cache->by_age, &entry->node);
    cache->bytes += weight(entry);
    shrink(cache, CACHE_MAX_BYTES);
}

bool row_cache_take(RowCache *cache, const char *id, Arena *arena, SessionRow *out) {
    CachedRow *entry = map_get(&cache->by_id, id);
    if (entry) {
        *out = session_row_copy(arena, &entry->row);
        evict(cache, entry);
    }
    return entry != NULL;
}
