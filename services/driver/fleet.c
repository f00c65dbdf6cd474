#include "services/driver/fleet.h"

#include "common/io/file.h"
#include "common/metrics/metrics.h"
#include "services/driver/journal.h"

#define PASS_THROUGH 0711
#define FULL_RETRY_MS (15 * SECOND_MS)

static Metric sandboxes_running = {METRIC_GAUGE, "outboard_sandboxes_running",
                                   "Sandboxes that count against the driver's capacity."};
static Metric sandboxes_capacity = {METRIC_GAUGE, "outboard_sandboxes_capacity",
                                    "How many sandboxes the driver may run."};

const char *fleet_sandbox_folder(const Fleet *fleet, const char *id, Arena *arena) {
    return arena_printf(arena, "%s/sandboxes/%s", fleet->folder, id);
}

static const char *marker_path(const Fleet *fleet, const char *id, Arena *arena) {
    return arena_printf(arena, "%s/running/%s", fleet->folder, id);
}

static void enlist(Fleet *fleet, const char *id, int64_t incarnation, Machine *machine) {
    Sandbox *sandbox = NEW(Sandbox);
    *sandbox = (Sandbox){fleet, {0}, mem_strdup(id), incarnation, machine, .users = 1};
    map_put(&fleet->by_id, id, sandbox);
    metric_add(&sandboxes_running, NO_LABELS, 1);
    list_append(&fleet->by_last_use, &sandbox->node);
}

void sandbox_put_back(Sandbox *sandbox) {
    if (--sandbox->users == 0) {
        sandbox->fleet->provider->free(sandbox->machine);
        free(sandbox->id);
        free(sandbox);
    }
}

static void retire(Sandbox *sandbox, bool stop) {
    Fleet *fleet = sandbox->fleet;
    map_remove(&fleet->by_id, sandbox->id);
    metric_add(&sandboxes_running, NO_LABELS, -1);
    list_remove(&fleet->by_last_use, &sandbox->node);
    if (stop) {
        SCOPED(Arena) arena = {0};
        fleet->provider->stop(sandbox->machine);
        path_remove(marker_path(fleet, sandbox->id, &arena), IGNORE_ERROR);
    }
    sandbox_put_back(sandbox);
}

static void adopt(Fleet *fleet, const char *id) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) marker = {.limit = KIB};
    const char *path = marker_path(fleet, id, &arena);
    int64_t incarnation = 0;
    Machine *machine = NULL;
    if (file_read(path, &marker, IGNORE_ERROR) && slice_to_int(buf_slice(&marker), &incarnation)) {
        const char *folder = fleet_sandbox_folder(fleet, id, &arena);
        machine = fleet->provider->adopt(fleet->host, folder, IGNORE_ERROR);
    }
    if (machine) {
        enlist(fleet, id, incarnation, machine);
    } else {
        path_remove(path, IGNORE_ERROR);
    }
}

bool fleet_open(Fleet *fleet, const Settings *settings, const char *folder, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *running = path_join(&arena, folder, "running");
    Strings ids = {0};
    fleet->provider = provider_named(settings->sandbox_provider);
    fleet->folder = folder;
    fleet->capacity = (size_t)settings->driver_capacity;
    metric_set(&sandboxes_capacity, NO_LABELS, (double)fleet->capacity);
    metric_set(&sandboxes_running, NO_LABELS, 0);
    if (!folder_make(path_join(&arena, folder, "sandboxes"), PASS_THROUGH, err) ||
        !folder_make(running, 0700, err) || !folder_list(running, &arena, &ids, err) ||
        !(fleet->host = fleet->provider->open(settings, folder, err))) {
        return false;
    }
    EACH (id, ids) {
        adopt(fleet, *id);
    }
    return true;
}

void fleet_close(Fleet *fleet, bool stop_all) {
    /* No job is left to change the list while this waits. */
    LIST_EACH (sandbox, &fleet->by_last_use, Sandbox, node) {
        retire(sandbox, stop_all);
    }
    map_free(&fleet->by_id);
    fleet->provider->close(fleet->host);
}

static bool make_room(Fleet *fleet, Error *err) {
    if (fleet->by_id.count < fleet->capacity) {
        return true;
    }
    LIST_EACH (sandbox, &fleet->by_last_use, Sandbox, node) {
        if (sandbox->users == 1) {
            retire(sandbox, true);
            return true;
        }
    }
    fail_transient(err, "driver_full",
                   "all %zu sandboxes of the driver are busy; add a driver, or raise "
                   "OUTBOARD_DRIVER_CAPACITY",
                   fleet->capacity);
    err->retry_after_ms = FULL_RETRY_MS;
    return false;
}

bool fleet_start(Fleet *fleet, const SandboxTarget *last_known, int64_t *incarnation, Error *err) {
    const char *id = last_known->id;
    OWNED(Sandbox) as_known = fleet_use(fleet, last_known);
    if (as_known) {
        *incarnation = as_known->incarnation;
        return true;
    }
    OWNED(Lock) held = lock_take(&fleet->changing, deadline_in(5 * MINUTE_MS), err);
    if (!held) {
        return false;
    }
    Sandbox *listed = map_get(&fleet->by_id, id);
    if (listed && fleet->provider->alive(listed->machine)) {
        *incarnation = listed->incarnation;
        return true;
    }
    if (listed) {
        retire(listed, true);
    }
    SCOPED(Arena) arena = {0};
    const char *folder = fleet_sandbox_folder(fleet, id, &arena);
    if (last_known->incarnation && !path_stat(folder, NULL)) {
        return fail(err, "sandbox_lost",
                    "the session's workspace is no longer on its driver's disk; its last diff and "
                    "what was pushed remain, but further work needs a new session");
    }
    int64_t next = last_known->incarnation + 1;
    if (!make_room(fleet, err) || !folder_make(folder, PASS_THROUGH, err) ||
        !journal_create(folder, next, err) ||
        !file_replace(marker_path(fleet, id, &arena), SLICE_INT(next), 0600, FILE_SURVIVES_CRASH,
                      err)) {
        return false;
    }
    Machine *machine = fleet->provider->start(fleet->host, folder, err);
    if (machine) {
        enlist(fleet, id, next, machine);
        *incarnation = next;
    }
    return machine != NULL;
}

void fleet_stop(Fleet *fleet, const SandboxTarget *target) {
    SCOPED(Shield) shield = fiber_shield();
    OWNED(Lock) held = lock_take(&fleet->changing, NO_DEADLINE, IGNORE_ERROR);
    Sandbox *sandbox = map_get(&fleet->by_id, target->id);
    if (sandbox && sandbox->incarnation == target->incarnation) {
        retire(sandbox, true);
    }
}

Sandbox *fleet_use(Fleet *fleet, const SandboxTarget *target) {
    Sandbox *sandbox = map_get(&fleet->by_id, target->id);
    if (!sandbox || sandbox->incarnation != target->incarnation ||
        !fleet->provider->alive(sandbox->machine)) {
        return NULL;
    }
    list_remove(&fleet->by_last_use, &sandbox->node);
    list_append(&fleet->by_last_use, &sandbox->node);
    sandbox->users++;
    return sandbox;
}
