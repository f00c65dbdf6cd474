/*
 * `outboard bench steps`. This process is both the client, which stores runs as a gateway does and
 * hears of their ends, and the worker that their steps are sent to.
 */
#include "proto/messages/bench.h"
#include "common/crypto/hash.h"
#include "common/metrics/metrics.h"
#include "common/queue/worker.h"
#include "proto/messages/live.h"
#include "proto/session/inputs.h"
#include "services/cli/commands/commands.h"
#include "services/shared/service.h"

#include <math.h>

#define ROLE "bench"
#define CONCURRENCY_MAX 1024
#define SECONDS_DEFAULT 10
#define SECONDS_MAX 3600
#define DATABASE_CONNECTIONS 2
/* The news of a run's end may be lost, so Postgres is asked this often. */
#define ASK_EVERY_MS SECOND_MS
#define STALL_MS (30 * SECOND_MS)
/* Each bucket of step times is 1% wider than the last, from a microsecond to over a minute. */
#define BUCKET_RATIO 1.01
#define BUCKETS 2048

typedef struct Bench Bench;

/* A session, which runs one workflow after another. */
typedef struct {
    Bench *bench;
    const char *id;
    const char *run;
    double stepped_s; /* Its last step reached the worker then, or else its run was asked for. */
    bool succeeded;
    Cond ended;
} BenchSession;

struct Bench {
    Arena *arena;
    PgPool *database;
    Queue *queue;
    Redis *subscriber;
    Slice input;
    Map by_id; /* The key is the session's id. */
    Strings sessions;
    Deadline end;
    int64_t runs;
    int64_t samples;
    int64_t buckets[BUCKETS];
    bool failed;
    Error failure;
};

static bool take_step(Job *job, const void *request, void *result, Error *err) {
    Bench *bench = job->service;
    BenchSession *session = map_get(&bench->by_id, job->envelope.session);
    if (session) {
        double now_s = metric_clock();
        double took_us = fmax((now_s - session->stepped_s) * 1e6, 1);
        bench->buckets[min_size((size_t)(log(took_us) / log(BUCKET_RATIO)), BUCKETS - 1)]++;
        bench->samples++;
        session->stepped_s = now_s;
    }
    return true;
}

static double percentile_ms(const Bench *bench, int64_t percent) {
    size_t bucket = 0;
    for (int64_t seen = bench->buckets[0]; seen * 100 < bench->samples * percent;) {
        seen += bench->buckets[++bucket];
    }
    return pow(BUCKET_RATIO, (double)bucket + 0.5) / 1000;
}

static void subscribe(void *arg) {
    Bench *bench = arg;
    SCOPED(Arena) arena = {0};
    EACH (session, bench->sessions) {
        const char *channel = arena_printf(&arena, LIVE_CHANNEL_PREFIX "%s", *session);
        redis_send(bench->subscriber, SLICES(S("SUBSCRIBE"), slice_of(channel)));
    }
}

static void hear(void *arg, const redisReply *reply) {
    Bench *bench = arg;
    SCOPED(Arena) arena = {0};
    Slice channel = redis_slice(redis_element(reply, 1));
    BenchSession *session = slice_take_prefix(&channel, S(LIVE_CHANNEL_PREFIX))
                                ? map_get(&bench->by_id, channel.data)
                                : NULL;
    const LiveUpdate *update =
        wire_decode(&arena, &WIRE_LIVE_UPDATE, redis_slice(redis_element(reply, 2)), IGNORE_ERROR);
    if (!session || !update || !update->run_ended) {
        return;
    }
    EACH (event, update->events) {
        OWNED(json_t) parsed =
            text_equal(event->type, "run.finished") ? json_parse(event->json, IGNORE_ERROR) : NULL;
        session->succeeded |= text_equal(json_text_at(parsed, "run_id"), session->run) &&
                              text_equal(json_text_at(parsed, "data.status"), "succeeded");
    }
    cond_wake_all(&session->ended);
}

static bool ask_after_run(BenchSession *session, Error *err) {
    OWNED(PGresult) ended = pg_query(session->bench->database,
                                     "SELECT status = 'succeeded', error_message FROM runs"
                                     " WHERE id = $1 AND finished_at IS NOT NULL",
                                     PG_PARAMS(pg_text(session->run)), err);
    if (!PQntuples(ended)) {
        return ended != NULL;
    }
    PgRow row = {ended};
    session->succeeded = pg_next_bool(&row);
    return session->succeeded ||
           fail(err, ERR_SYSTEM, "run %s: %s", session->run, pg_next_text(&row));
}

static bool run_workflow(BenchSession *session, Arena *arena, Error *err) {
    Bench *bench = session->bench;
    session->run = id_make(arena, "run", random_digest());
    session->succeeded = false;
    session->stepped_s = metric_clock();
    OWNED(PGresult) stored = pg_query(
        bench->database,
        "WITH made AS (INSERT INTO runs (id, session_id, created_by, workflow, input)"
        "  SELECT $1, id, created_by, '" WORKFLOW_BENCH "', $3 FROM sessions WHERE id = $2"
        "  RETURNING session_id, id, created_by"
        ") INSERT INTO inputs (session_id, run_id, created_by, kind)"
        "  SELECT *, '" INPUT_ROW_QUEUED "' FROM made RETURNING 1",
        PG_PARAMS(pg_text(session->run), pg_text(session->id), pg_bytes(bench->input)), err);
    if (!PQntuples(stored)) {
        if (stored) {
            return fail(err, ERR_MISCONFIGURED, "POSTGRES_URL is not the gateway's database");
        }
        return false;
    }
    queue_wake(bench->queue, session->id);
    for (Deadline deadline = deadline_in(STALL_MS); !session->succeeded;) {
        if (deadline_left_ms(deadline) == 0) {
            return fail(err, ERR_TIMEOUT, "run %s is stuck; see `outboard status`", session->run);
        }
        cond_wait(&session->ended, deadline_in(ASK_EVERY_MS), err);
        if (fiber_cancelled() || (!session->succeeded && !ask_after_run(session, err))) {
            return false;
        }
    }
    return true;
}

static void keep_running(void *arg) {
    BenchSession *session = arg;
    Bench *bench = session->bench;
    do {
        SCOPED(Arena) arena = {0};
        Error err;
        if (run_workflow(session, &arena, &err)) {
            bench->runs++;
        } else if (!bench->failed) {
            bench->failed = true;
            bench->failure = err;
        }
        session->run = NULL;
    } while (!bench->failed && deadline_left_ms(bench->end) > 0);
}

/* Counts whole workflows, from the first being asked for until the last has ended. */
static bool measure(Bench *bench, int64_t seconds, double *steps_per_s, Error *err) {
    static const JobHandler HANDLER = {&JOB_NO_OP, take_step};
    BenchInput input = {worker_passing_name(ROLE, bench->arena)};
    bench->input = wire_encode_in(bench->arena, &WIRE_BENCH_INPUT, &input);
    OWNED(Redis) subscriber = bench->subscriber =
        redis_open(&bench->queue->url, (RedisHooks){.on_connect = subscribe, hear, bench});
    const char *stream = arena_printf(bench->arena, BENCH_STREAM ":%s", input.worker);
    Worker *worker =
        worker_start(&(WorkerSpec){bench->queue, input.worker, &HANDLER, 1, bench, ROLE});
    worker_consume(worker, stream, 2 * bench->sessions.count);
    double began_s = metric_clock();
    bench->end = deadline_in(seconds * SECOND_MS);
    FiberGroup runners = {0};
    EACH (session, bench->sessions) {
        group_spawn(&runners, keep_running, map_get(&bench->by_id, *session));
    }
    while (runners.members.count && cond_wait(&runners.changed, NO_DEADLINE, err)) {
    }
    *steps_per_s = (double)(bench->runs * BENCH_STEPS) / (metric_clock() - began_s);
    bench->end = deadline_in(0);
    group_join(&runners, NO_DEADLINE);
    worker_stop(worker);
    redis_send(bench->queue->redis, SLICES(S("DEL"), slice_of(stream)));
    if (bench->failed) {
        *err = bench->failure;
    }
    return !bench->failed && !fiber_cancelled();
}

static bool open_sessions(Bench *bench, Client *client, int64_t count, Error *err) {
    while ((int64_t)bench->sessions.count < count) {
        OWNED(json_t) made =
            client_json(client, "/v1/sessions", json_pack("{ss}", "title", "Benchmark"), err);
        if (!made) {
            return false;
        }
        BenchSession *session = arena_alloc(bench->arena, sizeof(BenchSession));
        *session = (BenchSession){bench, arena_text(bench->arena, json_slice_at(made, "id"))};
        map_put(&bench->by_id, session->id, session);
        strings_add(bench->arena, &bench->sessions, session->id);
    }
    return true;
}

static void close_sessions(Bench *bench, Client *client) {
    SCOPED(Shield) shield = fiber_shield();
    EACH (session, bench->sessions) {
        const char *path = arena_printf(bench->arena, "/v1/sessions/%s/archive", *session);
        OWNED(json_t) accepted = client_json(client, path, json_object(), IGNORE_ERROR);
    }
    map_free(&bench->by_id);
}

bool command_bench(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    Settings *settings = &invocation->settings;
    int64_t concurrency = 1;
    int64_t seconds = SECONDS_DEFAULT;
    if (!text_equal(options->words.items[0], "steps")) {
        return fail(err, ERR_USAGE, "the only benchmark is `steps`");
    }
    SCOPED(Client) client = {0};
    if (!option_count("--concurrency", options->concurrency, CONCURRENCY_MAX, &concurrency, err) ||
        !option_count("--seconds", options->seconds, SECONDS_MAX, &seconds, err) ||
        !invocation_find_database(invocation, err) || !invocation_find_redis(invocation, err) ||
        !client_open(&client, settings, NULL, err)) {
        return false;
    }
    OWNED(Queue) queue = service_open_queue(settings, err);
    OWNED(PgPool) database =
        queue ? service_open_database(settings, DATABASE_CONNECTIONS, err) : NULL;
    Bench bench = {&settings->arena, database, queue};
    double steps_per_s = 0;
    bool measured = database && queue_ping(queue, err) &&
                    open_sessions(&bench, &client, concurrency, err) &&
                    measure(&bench, seconds, &steps_per_s, err);
    close_sessions(&bench, &client);
    if (measured) {
        show_line(PLAIN,
                  options->json
                      ? "{\"step_p50_ms\":%.3f,\"step_p99_ms\":%.3f,\"steps_per_s\":%.1f}"
                      : "A step took %.3f ms (median) and %.3f ms (p99); %.0f steps a second.",
                  percentile_ms(&bench, 50), percentile_ms(&bench, 99), steps_per_s);
    }
    return measured;
}
