#include "common/queue/queue.h"

#include "common/base/asset.h"
#include "common/crypto/encoding.h"
#include "common/crypto/hash.h"
#include "common/queue/move.h"

#include <openssl/sha.h>

extern const Assets QUEUE_ASSETS;

static void add_outcome(Move *move, const Envelope *job, const Outcome *outcome) {
    Envelope entry = *job;
    entry.kind = KIND_OUTCOME;
    entry.cancelled = false;
    entry.sealed = S("");
    entry.body = wire_encode_in(&move->arena, &WIRE_OUTCOME, outcome);
    envelope_write(&entry, &move->arena, &move->command);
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
    move_add_text(&move, stream);
    envelope_write(job, &move.arena, &move.command);
    move_send(&move);
}

void queue_post(Queue *queue, const char *stream, const Envelope *entry) {
    SCOPED(Move) move = move_begin(queue, "post", NULL);
    move_add_text(&move, stream);
    envelope_write(entry, &move.arena, &move.command);
    move_send(&move);
}

void queue_wake(Queue *queue, const char *session) {
    queue_post(queue, INBOX_STREAM, &(Envelope){.kind = KIND_WAKE, .session = session});
}

void queue_report(Queue *queue, const Envelope *job, const Outcome *outcome) {
    SCOPED(Move) move = move_begin(queue, "report", job);
    add_outcome(&move, job, outcome);
    move_send(&move);
}

bool queue_finish(Queue *queue, const Delivery *job, const Outcome *outcome, Error *err) {
    SCOPED(Move) move = move_begin(queue, "finish", &job->envelope);
    move_add_text(&move, job->stream);
    move_add_text(&move, job->id);
    add_outcome(&move, &job->envelope, outcome);
    OWNED(redisReply) reply = move_call(&move, err);
    return reply != NULL;
}

void queue_settle(Queue *queue, const Delivery *entry) {
    queue_settle_all(queue, entry, 1);
}

void queue_settle_all(Queue *queue, const Delivery *entries, size_t count) {
    SCOPED(Move) move = move_begin(queue, "settle", NULL);
    move_add_text(&move, entries->stream);
    for (size_t i = 0; i < count; i++) {
        move_add_job(&move, &entries[i].envelope);
        move_add_text(&move, entries[i].id);
    }
    move_send(&move);
}

void queue_cancel(Queue *queue, const char *owner_stream, const Envelope *job) {
    SCOPED(Move) move = move_begin(queue, "cancel", job);
    move_add_text(&move, job->run);
    move_add_number(&move, job->step);
    move_add_text(&move, owner_stream ? owner_stream : INBOX_STREAM);
    if (owner_stream) {
        Envelope marked = *job;
        marked.cancelled = true;
        envelope_write(&marked, &move.arena, &move.command);
    } else {
        Failure cancelled = {.code = ERR_CANCELLED, .message = "cancelled"};
        add_outcome(&move, job, &(Outcome){.failure = cancelled, .unstarted = true});
    }
    move_send(&move);
}

bool queue_check(Queue *queue, const Envelope *jobs, size_t count, JobVerdict *verdicts,
                 Error *err) {
    REQUIRE(count <= QUEUE_CHECK_MAX);
    SCOPED(Move) move = move_begin(queue, "check", NULL);
    move_add_number(&move, LEASE_MS);
    for (size_t i = 0; i < count; i++) {
        move_add_job(&move, &jobs[i]);
    }
    OWNED(redisReply) reply = move_call(&move, err);
    for (size_t i = 0; reply && i < count; i++) {
        const redisReply *verdict = redis_element(reply, i);
        verdicts[i] = verdict ? (JobVerdict)verdict->integer : JOB_SAFE;
    }
    return reply != NULL;
}

void queue_collect(Queue *queue, Strings streams) {
    SCOPED(Move) move = move_begin(queue, "collect", NULL);
    move_add_number(&move, 2 * LEASE_MS);
    EACH (stream, streams) {
        move_add_text(&move, *stream);
    }
    move_send(&move);
}

void queue_claim(Queue *queue, const char *worker, const Envelope *job) {
    SCOPED(Move) move = move_begin(queue, "claim", job);
    move_add_text(&move, queue->life);
    move_add_text(&move, worker);
    move_send(&move);
}

bool queue_confirm(Queue *queue, const char *worker, const Delivery *job, Deadline *until,
                   Error *err) {
    SCOPED(Move) move = move_begin(queue, "confirm", NULL);
    move_add_text(&move, job->stream);
    move_add_text(&move, job->id);
    move_add_text(&move, worker);
    int64_t asked_ms = clock_monotonic_ms();
    OWNED(redisReply) left_ms = move_call(&move, err);
    if (!left_ms || left_ms->integer <= 0) {
        return left_ms && fail_transient(err, ERR_LOST, "worker %s no longer held the job", worker);
    }
    *until = (Deadline){asked_ms + left_ms->integer};
    return true;
}

void queue_switch(Queue *queue, int64_t seq, Strings names) {
    SCOPED(Move) move = move_begin(queue, "switch", NULL);
    move_add_number(&move, seq);
    EACH (name, names) {
        move_add_text(&move, *name);
    }
    move_send(&move);
}

bool queue_mirror_is_stale(Queue *queue, const char *stream, const char *stamp) {
    SCOPED(Move) move = move_begin(queue, "stamp", NULL);
    move_add_text(&move, stream);
    OWNED(redisReply) stored = move_call(&move, IGNORE_ERROR);
    return stored && !slice_is(redis_slice(stored), stamp);
}

void queue_mirror(Queue *queue, const char *stream, const char *stamp, MirrorEntries entries) {
    REQUIRE(entries.count <= MIRROR_ENTRIES_MAX);
    SCOPED(Move) move = move_begin(queue, "mirror", NULL);
    move_add_text(&move, stream);
    move_add_text(&move, stamp);
    EACH (entry, entries) {
        move_add_number(&move, (int64_t)entry->count);
        EACH (word, *entry) {
            move_add(&move, *word);
        }
    }
    move_send(&move);
}
