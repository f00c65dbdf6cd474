#include "common/io/fault.h"

#ifdef OUTBOARD_FAULT_POINTS

#include "common/base/arena.h"
#include "common/io/fiber.h"

#include <signal.h>
#include <unistd.h>

#define SENDING_MS 10

__attribute__((no_sanitize("address", "undefined"))) static void follow_null(void) {
    static int *volatile nowhere;
    *nowhere = 0; // NOLINT(clang-analyzer-core.NullDereference): that is the fault.
}

void fault_point(const char *point, const char *subject) {
    SCOPED(Arena) arena = {0};
    const char *folder = getenv("OUTBOARD_DATA_DIR");
    const char *path =
        arena_printf(&arena, "%s/faults/%s:%s", folder ? folder : "", point, subject);
    char action[sizeof "poison"] = "";
    if (!folder || readlink(path, action, sizeof action - 1) < 0) {
        return;
    }
    if (text_equal(action, "bug")) {
        arena_free(&arena); /* A trap would skip its clean-up. */
        follow_null();
    }
    if (text_equal(action, "poison")) {
        raise(SIGKILL);
    }
    if (unlink(path) != 0) {
        return;
    }
    SCOPED(Shield) shield = fiber_shield();
    fiber_sleep(SENDING_MS, IGNORE_ERROR);
    REQUIRE(symlink(SLICE_INT(getpid()).data, arena_printf(&arena, "%s.hit", path)) == 0);
    raise(text_equal(action, "stop") ? SIGSTOP : SIGKILL);
}

#endif
