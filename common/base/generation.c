#include "common/base/generation.h"

#include "common/base/slice.h"

#include <stdlib.h>

/* docs/contribute/architecture.md says when to raise it. */
#define GENERATION 3

int64_t own_generation(void) {
    int64_t generation = GENERATION;
#ifdef OUTBOARD_FAULT_POINTS
    slice_to_int(slice_of(getenv("OUTBOARD_TEST_GENERATION")), &generation);
#endif
    return generation;
}
