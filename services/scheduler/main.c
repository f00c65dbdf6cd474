/* The scheduler: advances workflows, and works the jobs that need a model's key. */
#include "services/scheduler/engine/engine.h"
#include "services/scheduler/models/caller.h"
#include "services/scheduler/workflows/workflows.h"

#include <limits.h>
#include <unistd.h>

#define DATABASE_CONNECTIONS 4
#define MODEL_CALLS_AT_ONCE 2048

static const JobHandler HANDLERS[] = {
    {&JOB_MODEL_CALL, model_call},
};

static const char *worker_name(Settings *settings) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return *settings->worker_name
               ? settings->worker_name
               : arena_printf(&settings->arena, "scheduler_%s_%d", host, getpid());
}

static bool check_settings(const Settings *settings, Digest *key, Error *err) {
    if (!key_parse(slice_of(settings->encryption_key), key, err)) {
        return error_wrap(err, "ENCRYPTION_KEY");
    }
    return !*settings->model || model_name_check(slice_of(settings->model), err) ||
           error_wrap(err, "OUTBOARD_MODEL");
}

static bool serve(Settings *settings, StopSignals *stop, Error *err) {
    Digest key;
    OWNED(Queue) queue =
        check_settings(settings, &key, err) ? service_open_queue(settings, err) : NULL;
    OWNED(PgPool) database =
        queue ? service_open_database(settings, DATABASE_CONNECTIONS, err) : NULL;
    if (!database) {
        return false;
    }
    /* Its own connections, so that no number of model calls keeps the engine from committing. */
    OWNED(PgPool) engine_database = pg_pool_new(settings->postgres_url, 2, err);
    OWNED(HttpClient) http = http_client_new();
    ModelCaller caller = {settings, database, queue, http};
    const char *name = worker_name(settings);
    Engine *engine =
        engine_start(&(EngineSpec){engine_database, queue, name, &CATALOG, chain_key(&key)});
    Worker *worker =
        worker_start(&(WorkerSpec){queue, name, HANDLERS, COUNT_OF(HANDLERS), &caller});
    worker_consume(worker, MODEL_STREAM, MODEL_CALLS_AT_ONCE);
    service_ready(name);

    stop_signals_wait(stop);
    /* The engine stops first, since it would start more model calls for the worker to drain. */
    engine_stop(engine);
    worker_stop(worker);
    transcript_cache_free(&caller.transcripts);
    return true;
}

int main(int argc, char **argv) {
    return service_main(&(Service){"scheduler", SCHEDULER, serve, model_check}, argc, argv);
}
