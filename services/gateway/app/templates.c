#include "services/gateway/app/templates.h"

#include "common/base/log.h"

#include <inttypes.h>

#define LOOK_EVERY_MS (2 * SECOND_MS)

bool prebuild_begin(Gateway *gateway, const StoredPrebuild *prebuild, const char *run, Arena *arena,
                    const char **session, Error *err) {
    NewBuild build = {
        .id = run,
        .user = prebuild->user,
        .workflow = WORKFLOW_PREBUILD,
        .title = arena_printf(arena, "Prebuild of %s", prebuild->repo),
        .repo = prebuild->repo,
        .provider = prebuild->provider,
    };
    if (!build_insert(gateway->database, &build, arena, session, err)) {
        return false;
    }
    queue_wake(gateway->queue, *session);
    return prebuild_begun(gateway->database, prebuild, run, err);
}

static bool begin_due(Gateway *gateway, Error *err) {
    SCOPED(Arena) arena = {0};
    StoredPrebuilds due = {0};
    if (!prebuilds_due(gateway->database, &arena, &due, err)) {
        return false;
    }
    EACH (prebuild, due) {
        /* Two gateways that see the same time come up with the same run. */
        const char *occasion = arena_printf(&arena, "%s %" PRId64, prebuild->id, prebuild->due_ms);
        const char *run = id_make(&arena, "run", sha256(slice_of(occasion)));
        if (!prebuild_begin(gateway, prebuild, run, &arena, &(const char *){0}, err)) {
            return false;
        }
    }
    return true;
}

void prebuilder_run(void *gateway) {
    while (fiber_sleep(LOOK_EVERY_MS, IGNORE_ERROR)) {
        Error err;
        if (!begin_due(gateway, &err)) {
            log_failure(&err, "cannot begin the prebuilds that are due");
        }
    }
}
