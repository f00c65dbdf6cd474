#include "services/driver/sandboxes/pool.h"
#include "tests/unit/support/check.h"

static const Error OUTAGE = {"unavailable", "HTTP 503", .transient = true};
static const Error ITS_OWN = {"system_error", "this one is broken"};

TEST(breaker, opens_after_failures_in_a_row_and_tries_again_later) {
    Breaker breaker = {0};
    for (int i = 0; i < BREAKER_FAILURES; i++) {
        CHECK(!breaker_fault(&breaker, 1));
        breaker_note(&breaker, "sbx_a", &OUTAGE, 1);
    }
    CHECK_TEXT(breaker_fault(&breaker, BREAKER_OPEN_MS), "HTTP 503");
    CHECK(!breaker_fault(&breaker, BREAKER_OPEN_MS + 1));
    breaker_note(&breaker, "sbx_b", &OUTAGE, BREAKER_OPEN_MS + 1);
    CHECK(breaker_fault(&breaker, BREAKER_OPEN_MS + 2));
    breaker_note(&breaker, "sbx_b", NULL, BREAKER_OPEN_MS + 2);
    CHECK(!breaker_fault(&breaker, BREAKER_OPEN_MS + 2));
}

TEST(breaker, one_broken_sandbox_does_not_open_it) {
    Breaker breaker = {0};
    for (int i = 0; i < 3 * BREAKER_FAILURES; i++) {
        breaker_note(&breaker, "sbx_a", &ITS_OWN, 1);
    }
    CHECK(!breaker_fault(&breaker, 1));
}
