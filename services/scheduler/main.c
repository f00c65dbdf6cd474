/* The scheduler: advances workflows, and works the jobs that call models and other servers. */
#include "common/base/log.h"
#include "proto/messages/memory.h"
#include "proto/messages/opening.h"
#include "proto/messages/queries.h"
#include "proto/messages/tasks.h"
#include "services/scheduler/engine/engine.h"
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/models/compaction/compact.h"
#include "services/scheduler/models/transcription.h"
#include "services/scheduler/outbound/callback.h"
#include "services/scheduler/outbound/mcp.h"
#include "services/scheduler/outbound/sides.h"
#include "services/scheduler/placement/placer.h"
#include "services/scheduler/store/memories.h"
#include "services/scheduler/store/openings.h"
#include "services/scheduler/store/templates.h"
#include "services/scheduler/upkeep/upkeep.h"
#include "services/shared/upgrade.h"

#define DATABASE_CONNECTIONS 4
#define MODEL_CALLS_AT_ONCE 2048
#define HTTP_CALLS_AT_ONCE 256
#define PLACEMENTS_AT_ONCE 16384

static bool check_settings(const Settings *settings, Error *err) {
    if (*settings->model && !model_name_check(&settings->models, slice_of(settings->model), err)) {
        return error_wrap(err, "OUTBOARD_MODEL");
    }
    return transcription_check(settings, err);
}

/* The last is offered only if it is set up. */
static const QueryHandler QUERIES[] = {
    {&QUERY_MODEL_CHECK, model_check_answer},
    {&QUERY_TRANSCRIPTION, transcription_answer},
};

static void describe(void *service, json_t *about) {
    const Settings *settings = ((const Outbound *)service)->settings;
    json_object_set_new(about, ROSTER_KEYS, keys_describe(settings));
}

/* Only pictures need it, so a scheduler that cannot reach it does all else. */
static const BlobStore *try_blobs(Settings *settings, BlobStore *store) {
    Error err;
    if (service_find_blobs(settings, store, &err)) {
        return store;
    }
    log_warn("models will be shown no images, as there is no blob store: %s", err.message);
    return NULL;
}

static bool serve(Settings *settings, StopSignals *stop, Error *err) {
    KeyringKeys keys;
    OWNED(Queue) queue = keyring_keys_parse(&keys, settings, err) && check_settings(settings, err)
                             ? service_open_queue(settings, err)
                             : NULL;
    SCOPED(NetGuard) guard = {0};
    if (!queue || !guard_open(&guard, settings->private_destinations, settings->hosts, err)) {
        return false;
    }
    /* A faulty setting has been met by now, while an older release can still go on working. */
    OWNED(PgPool) database =
        upgrade_take_over(settings, queue, SCHEDULER_ROLE, DATABASE_CONNECTIONS, err);
    if (!database) {
        return false;
    }
    /* Its own connections, so that no number of model calls keeps the engine from committing. */
    OWNED(PgPool) engine_database = pg_pool_new(settings->postgres_url, 2, err);
    OWNED(HttpClient) http = http_client_new();
    SCOPED(BlobStore) store = {0};
    const BlobStore *blobs = try_blobs(settings, &store);
    ModelCaller caller = {settings,       keys.vault,           database, queue, http,
                          .blobs = blobs, .discoveries = {http}};
    Outbound outbound = {settings, keys.vault, database, queue, http, &guard, blobs};
    Placer placer = {settings, database, queue};
    JobHandler handlers[] = {
        {&JOB_MODEL_CALL, model_call, &caller},
        {&JOB_MODEL_REFRESH, model_refresh, &caller},
        {&JOB_MODEL_COMPACT, model_compact, &caller},
        {&JOB_MCP_LIST, mcp_list},
        {&JOB_MCP_CALL, mcp_call},
        {&JOB_CALLBACK, callback_send},
        {&JOB_SIDE_START, sides_start},
        {&JOB_SIDE_END, sides_end},
        {&JOB_SIDE_READ, sides_read},
        {&JOB_SIDE_ADOPT, side_adopt},
        {&JOB_PATCH_READ, patches_read},
        {&JOB_SANDBOX_PLACE, placer_await, &placer},
        {&JOB_TEMPLATE_FIND, template_find, database},
        {&JOB_MEMORY_PROPOSE, memory_propose, database},
        {&JOB_MEMORY_RECALL, memories_recall, database},
        {&JOB_OPENING_RECALL, opening_recall, database},
    };
    const char *name = *settings->worker_name
                           ? settings->worker_name
                           : worker_passing_name(SCHEDULER_ROLE, &settings->arena);
    OWNED(SpanExporter) traces = exporter_start(&settings->otel, name);
    EngineSpec spec = {
        .database = engine_database,
        .queue = queue,
        .name = name,
        .catalog = &CATALOG,
        .key = chain_key(&keys.vault.items[0]),
        .keys = keys,
        .policy = {settings->snapshot_days * DAY_MS, settings->outage_wait_s * SECOND_MS,
                   text_equal(settings->auto_prebuilds, "on"), settings->devcontainer_images},
        .owner_grace_ms = settings->driver_grace_s * SECOND_MS,
        .retention_days = settings->retention_days,
        .other_streams = STRINGS(CONTROL_STREAM, INVENTORY_STREAM),
        .traces = traces,
    };
    Engine *engine = engine_start(&spec);
    spec.database = database;
    FiberGroup upkeep = {0};
    operator_commands_start(&upkeep, &spec);
    sandbox_upkeep_start(&upkeep, &spec);
    deletions_start(&upkeep, &spec);
    group_spawn(&upkeep, placer_run, &placer);
    Queries queries = {queue, name, QUERIES, COUNT_OF(QUERIES) - !*transcription_model(settings),
                       &caller};
    Worker *worker =
        worker_start(&(WorkerSpec){queue, name, handlers, COUNT_OF(handlers), &outbound,
                                   SCHEDULER_ROLE, describe, .queries = &queries});
    worker_consume(worker, MODEL_STREAM, MODEL_CALLS_AT_ONCE);
    worker_consume(worker, HTTP_STREAM, HTTP_CALLS_AT_ONCE);
    worker_consume(worker, PLACEMENT_STREAM, PLACEMENTS_AT_ONCE);
    service_ready(name);

    upgrade_await_successor(database);
    service_retire();
    /* The engine stops first, since it would start more jobs for the worker to drain. */
    engine_stop(engine);
    worker_stop(worker);
    group_stop(&upkeep);
    model_caller_close(&caller);
    /* If it ended before it was told to, it would only be started again. */
    stop_signals_wait(stop);
    return true;
}

static void check(Settings *settings, CheckReport *report) {
    model_check(settings, report);
    exporter_check(&settings->otel, report);
}

int main(int argc, char **argv) {
    return service_main(&(Service){"scheduler", SCHEDULER, serve, check}, argc, argv);
}
