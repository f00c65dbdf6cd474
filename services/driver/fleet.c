#include "services/driver/fleet.h"

#include "common/io/file.h"
#include "common/metrics/metrics.h"
#include "services/driver/broker/connection.h"
#include "services/driver/journal.h"

#define PASS_THROUGH 0711
/* One at a time, a full driver would be killed before it had stopped them all. */
#define STOPS_AT_ONCE 64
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

/* NULL for all of them. */
static void forget_stranded(Fleet *fleet, const char *id) {
    LIST_EACH (stranded, &fleet->stranded, Stranded, node) {
        if (!id || text_equal(stranded->id, id)) {
            list_remove(&fleet->stranded, &stranded->node);
            free(stranded->id);
            free(stranded);
        }
    }
}

static void enlist(Fleet *fleet, const char *id, int64_t incarnation, Machine *machine,
                   Gate *gate) {
    forget_stranded(fleet, id);
    Sandbox *sandbox = NEW(Sandbox);
    *sandbox =
        (Sandbox){fleet, {0}, mem_strdup(id), incarnation, machine, .users = 1, .gate = gate};
    if (fleet->provider->route) {
        fleet->provider->route(machine, connection_serve, gate);
    }
    map_put(&fleet->by_id, id, sandbox);
    metric_add(&sandboxes_running, NO_LABELS, 1);
    list_append(&fleet->by_last_use, &sandbox->node);
}

void sandbox_put_back(Sandbox *sandbox) {
    if (--sandbox->users == 0) {
        sandbox->fleet->provider->free(sandbox->machine);
        gate_free(sandbox->gate);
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
        gate_forget(fleet->broker, sandbox->id);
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
        enlist(fleet, id, incarnation, machine, gate_adopt(fleet->broker, id));
    } else {
        gate_forget(fleet->broker, id);
        path_remove(path, IGNORE_ERROR);
    }
}

bool fleet_open(Fleet *fleet, const Settings *settings, const BlobStore *blobs, Broker *broker,
                const char *folder, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *running = path_join(&arena, folder, "running");
    Strings ids = {0};
    fleet->provider = provider_named(settings->sandbox_provider);
    fleet->folder = folder;
    fleet->broker = broker;
    fleet->capacity = (size_t)settings->driver_capacity;
    metric_set(&sandboxes_capacity, NO_LABELS, (double)fleet->capacity);
    metric_set(&sandboxes_running, NO_LABELS, 0);
    if (!folder_make(path_join(&arena, folder, "sandboxes"), PASS_THROUGH, err) ||
        !folder_make(running, 0700, err) || !folder_list(running, &arena, &ids, err) ||
        !(fleet->host = fleet->provider->open(settings, blobs, folder, err))) {
        return false;
    }
    if (fleet->provider->trust && !fleet->provider->trust(fleet->host, &broker->trust, err)) {
        fleet->provider->close(fleet->host);
        return false;
    }
    EACH (id, ids) {
        adopt(fleet, *id);
    }
    return true;
}

static void stop_the_rest(void *arg) {
    Fleet *fleet = arg;
    while (fleet->by_last_use.count) {
        retire(LIST_ITEM(list_rotate(&fleet->by_last_use), Sandbox, node), true);
    }
}

void fleet_close(Fleet *fleet, bool stop_all) {
    /* No job is left to change the list while this waits. */
    FiberGroup stoppers = {0};
    for (size_t i = 0; stop_all && i < min_size(fleet->by_last_use.count, STOPS_AT_ONCE); i++) {
        group_spawn(&stoppers, stop_the_rest, fleet);
    }
    group_join(&stoppers, NO_DEADLINE);
    LIST_EACH (sandbox, &fleet->by_last_use, Sandbox, node) {
        retire(sandbox, false);
    }
    map_free(&fleet->by_id);
    map_free(&fleet->claims);
    forget_stranded(fleet, NULL);
    fleet->provider->close(fleet->host);
}

/* Keeps other fibers from changing one sandbox. */
typedef struct {
    Fleet *fleet; /* NULL if the wait for it was cancelled */
    char *id;
} Claim;

static Claim claim_take(Fleet *fleet, const char *id, Error *err) {
    while (map_get(&fleet->claims, id)) {
        if (!cond_wait(&fleet->claim_released, NO_DEADLINE, err)) {
            return (Claim){0};
        }
    }
    map_put(&fleet->claims, id, fleet);
    return (Claim){fleet, mem_strdup(id)};
}

static void claim_release(Claim *claim) {
    if (claim->fleet) {
        map_remove(&claim->fleet->claims, claim->id);
        cond_wake_all(&claim->fleet->claim_released);
        free(claim->id);
    }
}
DEFINE_SCOPED(Claim, claim_release)

static bool make_room(Fleet *fleet, Error *err) {
    if (fleet->by_id.count < fleet->capacity) {
        return true;
    }
    LIST_EACH (sandbox, &fleet->by_last_use, Sandbox, node) {
        if (sandbox->users == 1 && !map_get(&fleet->claims, sandbox->id)) {
            SCOPED(Claim) claim = claim_take(fleet, sandbox->id, err);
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

/* SANDBOX_PROVIDER may have been changed, and to another provider the sandbox would look empty. */
static bool check_provider(const Fleet *fleet, const char *folder, Error *err) {
    const Provider *maker = provider_of_folder(folder);
    return maker == fleet->provider ||
           fail(err, ERR_PROVIDER_UNAVAILABLE,
                "the session's files are in a sandbox of the %s provider, and its driver now has "
                "SANDBOX_PROVIDER=%s",
                maker->name, fleet->provider->name);
}

static bool check_folder(const Fleet *fleet, const char *folder, Error *err) {
    return path_stat(folder, NULL)
               ? check_provider(fleet, folder, err)
               : fail(err, ERR_SANDBOX_LOST,
                      "the session's workspace is no longer on its driver's disk");
}

/* A folder with a journal has been made whole already, and may have been used since. */
static bool furnish(Fleet *fleet, const StartRequest *request, const char *folder, Error *err) {
    if (request->incarnation) {
        return check_folder(fleet, folder, err);
    }
    return folder_make(folder, PASS_THROUGH, err) &&
           (!*request->snapshot || journal_latest(folder).incarnation ||
            fleet->provider->restore(fleet->host, folder, request->snapshot, request->shared, err));
}

/* The RUN of "sbx_RUN_COUNT", where each new try at the same sandbox raises the count. */
static const char *family_of(const char *id, Arena *arena) {
    Slice rest = slice_of(id);
    slice_split(&rest, '_');
    return arena_text(arena, slice_split(&rest, '_'));
}

/* Kept on disk, so that the driver that adopts the sandbox knows it too. */
static const char *read_only_mark(const Fleet *fleet, const char *id, Arena *arena) {
    return path_join(arena, fleet_sandbox_folder(fleet, id, arena), "read-only");
}

static bool record_mode(const Fleet *fleet, const StartRequest *request, Arena *arena, Error *err) {
    const char *mark = read_only_mark(fleet, request->id, arena);
    return text_equal(request->mode, MODE_READ_ONLY)
               ? file_replace(mark, S(""), 0600, FILE_SURVIVES_CRASH, err)
               : !path_stat(mark, NULL) || path_remove(mark, err);
}

static bool launch(Fleet *fleet, const StartRequest *request, Error *err) {
    const char *fault = breaker_fault(&fleet->breaker, clock_monotonic_ms());
    if (fault) {
        *err = fleet->breaker.cause;
        error_reword(err, ERR_PROVIDER_UNAVAILABLE, "sandboxes keep failing to start: %s", fault);
        return false;
    }
    if (text_equal(request->mode, MODE_READ_ONLY) && !fleet->provider->read_only) {
        return fail(err, ERR_NO_READ_ONLY,
                    "the session's policy is read_only, which the %s provider cannot enforce",
                    fleet->provider->name);
    }
    SCOPED(Arena) arena = {0};
    const char *folder = fleet_sandbox_folder(fleet, request->id, &arena);
    int64_t next = request->incarnation + 1;
    if (!furnish(fleet, request, folder, err) || !make_room(fleet, err) ||
        !journal_create(folder, next, err) || !record_mode(fleet, request, &arena, err) ||
        !file_replace(marker_path(fleet, request->id, &arena), SLICE_INT(next), 0600,
                      FILE_SURVIVES_CRASH, err)) {
        return false;
    }
    Machine *machine = fleet->provider->start(fleet->host, folder, request->mode, err);
    if (machine) {
        enlist(fleet, request->id, next, machine, gate_new(fleet->broker, request->id));
    }
    if (machine || (!fiber_cancelled() && !error_is(err, ERR_SANDBOX_LOST) &&
                    !error_is(err, ERR_SNAPSHOT_DAMAGED))) {
        const char *subject = family_of(request->id, &arena);
        breaker_note(&fleet->breaker, subject, machine ? NULL : err, clock_monotonic_ms());
    }
    return machine != NULL;
}

static Sandbox *running(const Fleet *fleet, const char *id) {
    Sandbox *sandbox = map_get(&fleet->by_id, id);
    return sandbox && fleet->provider->alive(sandbox->machine) ? sandbox : NULL;
}

static bool ensure_running(Fleet *fleet, const StartRequest *request, Error *err) {
    SCOPED(Claim) claim = claim_take(fleet, request->id, err);
    if (!claim.fleet || running(fleet, request->id)) {
        return claim.fleet != NULL;
    }
    Sandbox *dead = map_get(&fleet->by_id, request->id);
    if (dead) {
        retire(dead, true);
    }
    return launch(fleet, request, err);
}

bool fleet_start(Fleet *fleet, const StartRequest *request, StartResult *out, Error *err) {
    if (!running(fleet, request->id) && !ensure_running(fleet, request, err)) {
        return false;
    }
    const Provider *provider = fleet->provider;
    const Sandbox *sandbox = map_get(&fleet->by_id, request->id);
    out->incarnation = sandbox->incarnation;
    out->provider = provider->name;
    out->save_stops = provider->save_stops;
    out->lifetime_ms = provider->lifetime_ms ? provider->lifetime_ms(sandbox->machine) : 0;
    SCOPED(Arena) arena = {0};
    out->stamp_ms = journal_stamp_ms(fleet_sandbox_folder(fleet, request->id, &arena));
    out->read_only = path_stat(read_only_mark(fleet, request->id, &arena), NULL);
    return true;
}

void fleet_stop(Fleet *fleet, const SandboxTarget *target) {
    SCOPED(Shield) shield = fiber_shield();
    SCOPED(Claim) claim = claim_take(fleet, target->id, IGNORE_ERROR);
    Sandbox *sandbox = map_get(&fleet->by_id, target->id);
    if (sandbox && sandbox->incarnation == target->incarnation) {
        retire(sandbox, true);
    }
}

bool fleet_save(Fleet *fleet, const SaveRequest *request, Arena *arena, SaveResult *out,
                Error *err) {
    SCOPED(Claim) claim = claim_take(fleet, request->sandbox.id, err);
    const char *folder = fleet_sandbox_folder(fleet, request->sandbox.id, arena);
    Sandbox *sandbox = running(fleet, request->sandbox.id);
    if (!claim.fleet || !check_folder(fleet, folder, err)) {
        return false;
    }
    bool saved = fleet->provider->save(fleet->host, sandbox ? sandbox->machine : NULL, folder,
                                       request->parent, arena, out, err);
    out->stamp_ms = journal_stamp_ms(folder);
    forget_stranded(fleet, claim.id);
    if (!saved && !sandbox) {
        Stranded *stranded = NEW(Stranded);
        *stranded = (Stranded){{0}, mem_strdup(claim.id), !error_is(err, ERR_TOO_LARGE)};
        list_append(&fleet->stranded, &stranded->node);
    } else if (saved && sandbox && out->stopped) {
        retire(sandbox, true);
    }
    return saved;
}

bool fleet_remove(Fleet *fleet, const Eviction *target, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(Claim) claim = claim_take(fleet, target->id, err);
    const char *folder = fleet_sandbox_folder(fleet, target->id, &arena);
    if (!claim.fleet || map_get(&fleet->by_id, target->id) || !path_stat(folder, NULL) ||
        journal_latest(folder).incarnation != target->incarnation) {
        return claim.fleet != NULL;
    }
    if (target->incarnation && !check_provider(fleet, folder, IGNORE_ERROR)) {
        return true;
    }
    if (*target->snapshot && fleet->provider->mend &&
        !fleet->provider->mend(fleet->host, folder, target->snapshot, err)) {
        return error_wrap(err, "keeping %s", target->id);
    }
    forget_stranded(fleet, target->id);
    /* In one move, so that a crash cannot leave half a workspace under its old name. */
    const char *doomed = arena_printf(&arena, "%s" REMOVING_SUFFIX, folder);
    return path_rename(folder, doomed, err) && fleet_finish_removal(fleet, doomed, err);
}

bool fleet_finish_removal(Fleet *fleet, const char *folder, Error *err) {
    return fleet->provider->remove(fleet->host, folder, err) && path_remove(folder, err);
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
