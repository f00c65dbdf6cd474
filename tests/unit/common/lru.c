#include "common/base/lru.h"

#include "tests/unit/support/check.h"

static void count_drop(void *drops) {
    ++*(int *)drops;
}

TEST(lru, drops_the_oldest_values_once_each_and_never_one_that_was_taken) {
    static const LruRules RULES = {10, HOUR_MS, count_drop};
    int drops[5] = {0};
    Lru cache = {0};
    lru_put(&cache, &RULES, "a", &drops[0], 4);
    lru_put(&cache, &RULES, "b", &drops[1], 4);
    lru_put(&cache, &RULES, "a", &drops[2], 4);
    lru_put(&cache, &RULES, "c", &drops[3], 4);
    CHECK(!lru_peek(&cache, "b") && lru_take(&cache, "a") == &drops[2] && !lru_peek(&cache, "a"));
    lru_put(&cache, &RULES, "huge", &drops[4], 11);
    CHECK_INT(cache.bytes, 0);
    lru_free(&cache);
    for (size_t i = 0; i < COUNT_OF(drops); i++) {
        CHECK_INT(drops[i], i != 2);
    }
}
