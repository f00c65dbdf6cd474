#include "common/base/lru.h"

#include "common/base/mem.h"

typedef struct {
    ListNode node;
    char *key;
    void *value;
    size_t bytes;
    Deadline expiry;
} LruEntry;

void *lru_take(Lru *cache, const char *key) {
    LruEntry *entry = map_get(&cache->by_key, key);
    if (!entry) {
        return NULL;
    }
    void *value = entry->value;
    cache->bytes -= entry->bytes;
    list_remove(&cache->by_age, &entry->node);
    map_remove(&cache->by_key, key);
    free(entry->key);
    free(entry);
    return value;
}

void *lru_peek(const Lru *cache, const char *key) {
    const LruEntry *entry = map_get(&cache->by_key, key);
    return entry ? entry->value : NULL;
}

void lru_put(Lru *cache, const LruRules *rules, const char *key, void *value, size_t bytes) {
    void *replaced = lru_take(cache, key);
    if (replaced) {
        rules->free(replaced);
    }
    LruEntry *entry = NEW(LruEntry);
    *entry = (LruEntry){.key = mem_strdup(key), value, bytes, deadline_in(rules->max_age_ms)};
    map_put(&cache->by_key, key, entry);
    list_append(&cache->by_age, &entry->node);
    cache->rules = rules;
    cache->bytes += bytes;
    LIST_EACH (oldest, &cache->by_age, LruEntry, node) {
        if (cache->bytes <= rules->max_bytes && deadline_left_ms(oldest->expiry) > 0) {
            break;
        }
        rules->free(lru_take(cache, oldest->key));
    }
}

void lru_free(Lru *cache) {
    LIST_EACH (entry, &cache->by_age, LruEntry, node) {
        cache->rules->free(lru_take(cache, entry->key));
    }
    map_free(&cache->by_key);
}
