/* A circuit breaker: after several failures in a row, the provider is left alone for a while. */
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"

#define BREAKER_FAILURES 5
#define BREAKER_OPEN_MS (30 * SECOND_MS)

/* A zeroed Breaker is closed. */
typedef struct {
    int failures;
    uint64_t last_subject;
    int64_t open_until_ms;
    Error cause;
} Breaker;

/* `failure` is NULL for a success. A lasting failure of one `subject` counts only once. */
void breaker_note(Breaker *breaker, const char *subject, const Error *failure, int64_t now_ms);
/* Why it is open, or NULL. Once its time is up it lets calls try, and one failure opens it again.
 */
const char *breaker_fault(const Breaker *breaker, int64_t now_ms);
