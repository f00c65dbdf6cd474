/*
 * The driver: owns sandboxes and runs tools in them.
 *
 * On SIGTERM its sandboxes run on, for its successor to adopt. On SIGINT it stops them too.
 */
#include "common/io/file.h"
#include "common/io/process.h"
#include "proto/messages/queries.h"
#include "services/driver/jobs/jobs.h"
#include "services/driver/sandboxes/inventory.h"
#include "services/driver/tools/skills.h"
#include "services/driver/tunnel/ssh_server.h"
#include "services/driver/tunnel/tunnels.h"

#include <signal.h>

#define JOBS_PER_SANDBOX 4

static void describe(void *service, json_t *about) {
    const SandboxPool *pool = &((const Driver *)service)->pool;
    const char *fault = breaker_fault(&pool->breaker, clock_monotonic_ms());
    json_object_set_new(about, ROSTER_KEYS, keys_describe(((const Driver *)service)->settings));
    /* A provider without a check of its own has started a sandbox as it was opened. */
    json_object_set_new(about, ROSTER_TRIED,
                        json_boolean(!pool->provider->check || pool->by_id.count));
    json_object_set_new(about, "stranded", json_integer((json_int_t)pool->unsaved.count));
    json_object_update_new(about, json_pack("{ss sI sI ss*}", "provider", pool->provider->name,
                                            "capacity", (json_int_t)pool->capacity, "sandboxes",
                                            (json_int_t)pool->by_id.count, "fault", fault));
    const Error *cause = &pool->breaker.cause;
    if (fault && cause->transient && !cause->counted && !cause->unknown_peer) {
        json_object_set_new(about, "outage", json_true());
    }
}

static void on_signal(void *service, const Envelope *signal) {
    Driver *driver = service;
    if (text_equal(signal->kind, SIGNAL_LOGGED)) {
        reporter_confirm(driver->pool.broker->reporter, signal->body);
    } else {
        inventory_take_signal(driver->inventory, signal);
    }
}

static bool serve(Settings *settings, StopSignals *stop, Error *err) {
    OWNED(Queue) queue = service_open_queue(settings, err);
    Driver driver = {.queue = queue, .settings = settings, .skills_dir = settings->skills_dir};
    WorkerFolder folder;
    OWNED(BlobStore) blobs = &driver.blobs;
    if (!queue ||
        !keys_parse("OUTBOARD_DRIVER_KEY", settings->driver_key, &settings->arena, &driver.keys,
                    err) ||
        !service_open_blobs(settings, blobs, err) ||
        !worker_folder_claim(settings, "driver", settings->driver_folder, &folder, err)) {
        return false;
    }
    OWNED(Broker) broker = broker_open(settings, driver.keys, queue, folder.name, folder.path, err);
    if (!broker) {
        return false;
    }
    Queries queries = {queue, folder.name};
    broker->queries = &queries;
    broker->blobs = blobs;
    if (!pool_open(&driver.pool, settings, blobs, broker, folder.path, err)) {
        return false;
    }
    driver.name = folder.name;
    TunnelClient *tunnels = tunnels_start(&driver, settings, err);
    if (!tunnels) {
        pool_close(&driver.pool, false);
        return false;
    }
    SCOPED(Arena) listed = {0};
    /* This lists the skills for sessions that have had no turn yet. */
    operator_skills_list(&driver, &listed);
    driver.inventory = inventory_start(&driver, settings->sandbox_keep_s * SECOND_MS);
    JobHandlers handlers = driver_handlers(&settings->arena);
    Worker *worker = driver.worker =
        worker_start(&(WorkerSpec){queue, driver.name, handlers.items, handlers.count, &driver,
                                   DRIVER_ROLE, describe, on_signal, .queries = &queries});
    worker_consume(worker, arena_printf(&settings->arena, SANDBOX_STREAM ":%s", driver.name),
                   driver.pool.capacity * JOBS_PER_SANDBOX);
    service_ready(driver.name);

    int signal_number = stop_signals_wait(stop);
    worker_stop(worker);
    tunnels_stop(tunnels);
    inventory_stop(driver.inventory);
    pool_close(&driver.pool, signal_number == SIGINT);
    lru_free(&driver.keyrings);
    return true;
}

static bool stop_sandboxes(Settings *settings, Error *err) {
    WorkerFolder folder;
    Keys keys;
    if (!keys_parse("OUTBOARD_DRIVER_KEY", settings->driver_key, &settings->arena, &keys, err) ||
        !worker_folder_claim(settings, "driver", settings->driver_folder, &folder, err)) {
        return false;
    }
    SandboxPool pool = {0};
    OWNED(Broker) broker = broker_open(settings, keys, NULL, NULL, folder.path, err);
    if (!broker || !pool_open(&pool, settings, NULL, broker, folder.path, err)) {
        return false;
    }
    pool_close(&pool, true);
    return true;
}

/* In a folder of its own beside the real ones, so that it meets the same file system. */
static bool try_provider(Settings *settings, CheckReport *report, Error *err) {
    const char *scratch = path_join(&settings->arena, settings->data_dir, "check");
    const char *folder =
        folder_make(settings->data_dir, 0700, err) && folder_make(scratch, 0700, err)
            ? path_resolve(scratch, &settings->arena, err)
            : NULL;
    SandboxPool pool = {0};
    OWNED(Broker) broker =
        folder ? broker_open(settings, (Keys){0}, NULL, NULL, folder, err) : NULL;
    bool works = broker && pool_open(&pool, settings, NULL, broker, folder, err);
    if (works && pool.provider->limits) {
        report("limits", pool.provider->limits(pool.host), NULL);
    }
    if (works && pool.provider->check) {
        pool.provider->check(pool.host, folder, report);
    }
    if (works) {
        pool_close(&pool, true);
    }
    path_remove(scratch, IGNORE_ERROR);
    return works;
}

/* All else works without it. */
static void check_ssh(const Settings *settings, CheckReport *report) {
    SshServer server = {0};
    Error err;
    bool packed = ssh_server_pack(&server, settings->data_dir, &err);
    arena_free(&server.arena);
    if (!packed) {
        error_reword(&err, ERR_WARNING, "%s", err.message);
    }
    report("ssh", "the server that sandboxes are given runs here", packed ? NULL : &err);
}

static void check(Settings *settings, CheckReport *report) {
    Error err;
    const Provider *provider = provider_named(settings->sandbox_provider);
    bool opened = try_provider(settings, report, &err);
    check_ssh(settings, report);
    if (provider->check) {
        if (!opened) {
            report(provider->name, "", &err);
        }
        return;
    }
    report("isolation", "a sandbox started", opened ? NULL : &err);
    bool found = true;
    EACH (name, STRINGS("bash", "git", "rg")) {
        if (!path_stat(path_join(&settings->arena, "/usr/bin", *name), NULL) &&
            !path_stat(path_join(&settings->arena, "/usr/local/bin", *name), NULL)) {
            found = fail(&err, ERR_NOT_FOUND,
                         "sandboxes need %s in /usr/bin; install the packages "
                         "bash, git and ripgrep",
                         *name);
        }
    }
    report("tools", "bash, git and rg are there for sandboxes", found ? NULL : &err);
    fail(&err, ERR_WARNING,
         "micromamba is not on PATH, so a set-up cannot install the toolchains that a project "
         "names");
    report("tools", "micromamba is there to install toolchains",
           program_find("micromamba", &settings->arena) ? NULL : &err);
}

int main(int argc, char **argv) {
    return service_main(&(Service){"driver", DRIVER, serve, check, stop_sandboxes}, argc, argv);
}
