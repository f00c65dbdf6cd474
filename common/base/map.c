#include "common/base/map.h"

#include <string.h>

struct MapEntry {
    MapEntry *next;
    void *value;
    char key[];
};

/* FNV-1a. */
uint64_t hash_bytes(Slice bytes) {
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t i = 0; i < bytes.len; i++) {
        hash = (hash ^ (unsigned char)bytes.data[i]) * 0x100000001B3U;
    }
    return hash;
}

/* The link that points to the entry for `key`, or the empty link where it would go. */
static MapEntry **find_link(const Map *map, const char *key) {
    MapEntry **link = &map->buckets[hash_bytes(slice_of(key)) % map->bucket_count];
    while (*link && !text_equal((*link)->key, key)) {
        link = &(*link)->next;
    }
    return link;
}

static void grow(Map *map) {
    Map grown = {.bucket_count = map->bucket_count * 2 + 15, .count = map->count};
    grown.buckets = mem_alloc(grown.bucket_count * sizeof(MapEntry *));
    for (size_t i = 0; i < map->bucket_count; i++) {
        while (map->buckets[i]) {
            MapEntry *entry = map->buckets[i];
            map->buckets[i] = STEAL(entry->next);
            *find_link(&grown, entry->key) = entry;
        }
    }
    free(map->buckets);
    *map = grown;
}

void *map_get(const Map *map, const char *key) {
    MapEntry *entry = map->count ? *find_link(map, key) : NULL;
    return entry ? entry->value : NULL;
}

void map_put(Map *map, const char *key, void *value) {
    if (map->count >= map->bucket_count) {
        grow(map);
    }
    MapEntry **link = find_link(map, key);
    REQUIRE(!*link);
    size_t key_bytes = strlen(key) + 1;
    *link = mem_alloc(sizeof(MapEntry) + key_bytes);
    (*link)->value = value;
    memcpy((*link)->key, key, key_bytes);
    map->count++;
}

void map_remove(Map *map, const char *key) {
    MapEntry **link = map->count ? find_link(map, key) : NULL;
    if (link && *link) {
        MapEntry *entry = *link;
        *link = entry->next;
        free(entry);
        map->count--;
    }
}

void map_free(Map *map) {
    for (size_t i = 0; i < map->bucket_count; i++) {
        while (map->buckets[i]) {
            MapEntry *entry = map->buckets[i];
            map->buckets[i] = entry->next;
            free(entry);
        }
    }
    free(map->buckets);
    *map = (Map){0};
}
