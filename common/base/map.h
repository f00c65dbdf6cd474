/*
 * A hash map from names to pointers, for keys that the program made or checked (the hash is not
 * keyed). A zeroed Map is empty. It copies its keys and does not own its values.
 */
#pragma once

#include "common/base/slice.h"

typedef struct MapEntry MapEntry;
typedef struct {
    MapEntry **buckets;
    size_t bucket_count;
    size_t count;
} Map;

void map_free(Map *map);
DEFINE_SCOPED(Map, map_free)

/* Returns NULL if the key is absent. */
void *map_get(const Map *map, const char *key);
/* `key` must be absent. */
void map_put(Map *map, const char *key, void *value);
void map_remove(Map *map, const char *key);

uint64_t hash_bytes(Slice bytes);
