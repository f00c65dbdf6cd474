#include "common/queue/queue.h"

#include "common/base/asset.h"
#include "common/crypto/encoding.h"
#include "common/crypto/hash.h"

#include <inttypes.h>
#include <openssl/sha.h>

#define WORKER_KEY_PREFIX "outboard:worker:"

extern const Assets QUEUE_ASSETS;

/* A call of one of the moves in queue.lua, being put together. */
typedef struct {
    Arena arena;
    Slices command;
} Move;

static void move_free(Move *move) {
    arena_free(&move->arena);
}
DEFINE_SCOPED(Move, move_free)

static void add_text(Move *move, const char *text) {
    *ARRAY_PUSH(&move->arena, &move->command) = slice_of(text);
}

static void add_number(Move *move, int64_t number) {
    add_text(move, arena_text(&move->arena, SLICE_INT(number)));
}

static void add_job_key(Move *move, const Envelope *job) {
    add_text(move, arena_printf(&move->arena, "%s:%" PRId64 ":%" PRId64, job->run, job->step,
                                job->attempt));
}

static void add_outcome(Move *move, const Envelope *job, const Outcome *outcome) {
    Envelope entry = *job;
    entry.kind = KIND_OUTCOME;
    entry.cancelled = false;
    entry.body = wire_encode_in(&move->arena, &WIRE_OUTCOME, outcome);
    envelope_write(&entry, &move->arena, &move->command);
}

/* `job` may be NULL. */
static Move move_begin(const Queue *queue, const char *name, const Envelope *job) {
    Move move = {0};
    add_text(&move, "EVALSHA");
    add_text(&move, queue->script_sha);
    add_text(&move, "0");
    add_text(&move, name);
    if (job) {
        add_job_key(&move, job);
    }
    return move;
}

Queue *queue_open(const char *url, Error *err) {
    OWNED(Queue) queue = NEW(Queue);
    if (!redis_url_parse(url, &queue->arena, &queue->url, err)) {
        return NULL;
    }
    Slice script = asset_get(&QUEUE_ASSETS, "queue.lua");
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *)script.data, script.len, digest);
    SCOPED(Buf) hex = {0};
    hex_encode(&hex, (Slice){(const char *)digest, sizeof digest});
    queue->script_sha = arena_text(&queue->arena, buf_slice(&hex));
    queue->life = id_make(&queue->arena, OUTBOARD_VERSION, random_digest());
    queue->redis = redis_open(&queue->url, (RedisHooks){.script = script});
    return STEAL(queue);
}

void queue_close(Queue *queue) {
    if (queue) {
        redis_close(queue->redis);
        arena_free(&queue->arena);
        free(queue);
    }
}

bool queue_ping(Queue *queue, Error *err) {
    OWNED(redisReply) pong = redis_call(queue->redis, SLICES(S("PING")), REDIS_CALL_MS, err);
    return pong != NULL;
}

void queue_send(Queue *queue, const char *stream, const Envelope *job) {
    SCOPED(Move) move = move_begin(queue, "send", job);
    add_text(&move, stream);
    envelope_write(job, &move.arena, &move.command);
    redis_send(queue->redis, move.command);
}

void queue_wake(Queue *queue, const char *session) {
    SCOPED(Arena) arena = {0};
    Slices command = SLICES(S("XADD"), S(INBOX_STREAM), S("*"));
    envelope_write(&(Envelope){.kind = KIND_WAKE, .session = session}, &arena, &command);
    redis_send(queue->redis, command);
}

void queue_report(Queue *queue, const Envelope *job, const Outcome *outcome) {
    SCOPED(Move) move = move_begin(queue, "put", job);
    add_text(&move, INBOX_STREAM);
    add_outcome(&move, job, outcome);
    redis_send(queue->redis, move.command);
}

bool queue_finish(Queue *queue, const Delivery *job, const Outcome *outcome, Error *err) {
    SCOPED(Move) move = move_begin(queue, "finish", &job->envelope);
    add_text(&move, job->stream);
    add_text(&move, job->id);
    add_outcome(&move, &job->envelope, outcome);
    OWNED(redisReply) reply = redis_call(queue->redis, move.command, REDIS_CALL_MS, err);
    return reply != NULL;
}

void queue_settle(Queue *queue, const Delivery *entry) {
    SCOPED(Move) move = move_begin(queue, "settle", &entry->envelope);
    add_text(&move, entry->stream);
    add_text(&move, entry->id);
    redis_send(queue->redis, move.command);
}

void queue_cancel(Queue *queue, const char *owner_stream, const Envelope *job) {
    SCOPED(Move) move = move_begin(queue, "cancel", job);
    add_text(&move, job->run);
    add_number(&move, job->step);
    add_text(&move, owner_stream ? owner_stream : INBOX_STREAM);
    if (owner_stream) {
        Envelope marked = *job;
        marked.cancelled = true;
        envelope_write(&marked, &move.arena, &move.command);
    } else {
        Failure cancelled = {.code = ERR_CANCELLED, .message = "cancelled"};
        add_outcome(&move, job, &(Outcome){.failure = cancelled, .unstarted = true});
    }
    redis_send(queue->redis, move.command);
}

bool queue_check(Queue *queue, const Envelope *jobs, size_t count, JobVerdict *verdicts,
                 Error *err) {
    REQUIRE(count <= QUEUE_CHECK_MAX);
    SCOPED(Move) move = move_begin(queue, "check", NULL);
    add_number(&move, LEASE_MS);
    for (size_t i = 0; i < count; i++) {
        add_job_key(&move, &jobs[i]);
    }
    OWNED(redisReply) reply = redis_call(queue->redis, move.command, REDIS_CALL_MS, err);
    for (size_t i = 0; reply && i < count; i++) {
        const redisReply *verdict = redis_element(reply, i);
        verdicts[i] = verdict ? (JobVerdict)verdict->integer : JOB_SAFE;
    }
    return reply != NULL;
}

void queue_collect(Queue *queue, Strings streams) {
    SCOPED(Move) move = move_begin(queue, "collect", NULL);
    add_number(&move, 2 * LEASE_MS);
    EACH (stream, streams) {
        add_text(&move, *stream);
    }
    redis_send(queue->redis, move.command);
}

static Slice worker_key(Arena *arena, const char *worker) {
    return slice_of(arena_printf(arena, WORKER_KEY_PREFIX "%s", worker));
}

bool queue_heartbeat(Queue *queue, const char *worker, bool *had_lapsed, Error *err) {
    SCOPED(Arena) arena = {0};
    Slices command = SLICES(S("SET"), worker_key(&arena, worker), slice_of(queue->life), S("PX"),
                            SLICE_INT(LEASE_MS), S("GET"));
    OWNED(redisReply) previous = redis_call(queue->redis, command, REDIS_CALL_MS, err);
    if (previous) {
        *had_lapsed = previous->type == REDIS_REPLY_NIL;
    }
    return previous != NULL;
}

void queue_claim(Queue *queue, const char *worker, const Envelope *job) {
    SCOPED(Move) move = move_begin(queue, "claim", job);
    add_text(&move, queue->life);
    add_text(&move, worker);
    redis_send(queue->redis, move.command);
}

bool queue_confirm(Queue *queue, const char *worker, const Delivery *job, Deadline *until,
                   Error *err) {
    SCOPED(Move) move = move_begin(queue, "confirm", NULL);
    add_text(&move, job->stream);
    add_text(&move, job->id);
    add_text(&move, worker);
    int64_t asked_ms = clock_monotonic_ms();
    OWNED(redisReply) left_ms = redis_call(queue->redis, move.command, REDIS_CALL_MS, err);
    if (!left_ms || left_ms->integer <= 0) {
        return left_ms && fail_transient(err, ERR_LOST, "worker %s no longer held the job", worker);
    }
    *until = (Deadline){asked_ms + left_ms->integer};
    return true;
}

void queue_leave(Queue *queue, const char *worker) {
    SCOPED(Arena) arena = {0};
    Slice signals = slice_of(arena_printf(&arena, SIGNALS_STREAM_PREFIX "%s", worker));
    redis_send(queue->redis, SLICES(S("DEL"), worker_key(&arena, worker), signals));
}

bool queue_worker_alive(Queue *queue, const char *worker, bool *alive, Error *err) {
    SCOPED(Arena) arena = {0};
    Slices command = SLICES(S("EXISTS"), worker_key(&arena, worker));
    OWNED(redisReply) count = redis_call(queue->redis, command, REDIS_CALL_MS, err);
    if (count) {
        *alive = count->integer > 0;
    }
    return count != NULL;
}
