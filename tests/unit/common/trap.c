#include "common/base/error.h"
#include "tests/unit/support/check.h"

/* The sanitizers would end the test before the processor could fault. */
__attribute__((no_sanitize("address", "undefined"))) static void increment(void *counter) {
    ++*(volatile int *)counter;
}

static void require_present(void *pointer) {
    REQUIRE(pointer);
}

TEST(trap, a_null_pointer_or_a_broken_requirement_fails_only_the_work) {
    int counter = 0;
    for (int round = 0; round < 2; round++) {
        CHECK_FAILS(trap(increment, NULL, problem), ERR_INTERNAL, "null pointer");
        CHECK_FAILS(trap(require_present, NULL, problem), ERR_INTERNAL, "must hold");
        CHECK(trap(increment, &counter, problem));
    }
    CHECK_INT(counter, 2);
}
