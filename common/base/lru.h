/* A cache of values by name, which drops those that have gone unused for longest. */
#pragma once

#include "common/base/clock.h"
#include "common/base/list.h"
#include "common/base/map.h"

typedef struct {
    size_t max_bytes;
    int64_t max_age_ms;
    void (*free)(void *value);
} LruRules;

/* A zeroed cache is empty. */
typedef struct {
    const LruRules *rules;
    Map by_key;
    List by_age;
    size_t bytes;
} Lru;

void lru_free(Lru *cache);
/* The cache owns the value from now on, and may drop it at once. It replaces any of that name. */
void lru_put(Lru *cache, const LruRules *rules, const char *key, void *value, size_t bytes);
/* Hands a value over to the caller, or returns NULL. */
void *lru_take(Lru *cache, const char *key);
/* Returns NULL, or a value that is valid until the cache next changes. */
void *lru_peek(const Lru *cache, const char *key);
