#include "services/driver/breaker.h"

#include "common/base/map.h"

void breaker_note(Breaker *breaker, const char *subject, const Error *failure, int64_t now_ms) {
    uint64_t hash = hash_bytes(slice_of(subject));
    if (!failure) {
        *breaker = (Breaker){0};
    } else if (failure->transient || hash != breaker->last_subject) {
        breaker->last_subject = hash;
        breaker->cause = *failure;
        breaker->failures += breaker->failures < BREAKER_FAILURES;
        breaker->open_until_ms =
            breaker->failures == BREAKER_FAILURES ? now_ms + BREAKER_OPEN_MS : 0;
    }
}

const char *breaker_fault(const Breaker *breaker, int64_t now_ms) {
    return now_ms < breaker->open_until_ms ? breaker->cause.message : NULL;
}
