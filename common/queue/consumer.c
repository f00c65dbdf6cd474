#include "common/queue/consumer.h"

#include "common/base/log.h"
#include "common/io/fault.h"

#define BLOCK_MS (5 * SECOND_MS)
/* While entries wait to be settled. An idle Redis may add a tenth of a second. */
#define BRIEF_BLOCK_MS 20
#define RETRY_PAUSE_MS 100
/* An acknowledgement can be lost with no trouble on this connection to tell of it. */
#define REWIND_EVERY_MS (10 * SECOND_MS)
/* By a script, which may go past maxmemory: a worker without its streams hears no cancellation. */
#define CREATE_GROUP          \
    "#!lua flags=allow-oom\n" \
    "return redis.call('XGROUP', 'CREATE', KEYS[1], '" CONSUMER_GROUP "', 0, 'MKSTREAM')"

/* What one read gave. */
typedef struct {
    redisReply *reply;
    Deliveries deliveries;
    Arena arena;
} ConsumerState;

struct Consumer {
    Queue *queue;
    Redis *redis;
    const char *stream;
    const char *name;
    /* It marks our place among our unsettled entries, and is empty once we are past them. */
    Buf cursor;
    Deadline next_rewind;
    bool troubled; /* This has an outage logged only once. */
    ConsumerState latest;
    ConsumerState done; /* These have yet to be settled. */
};

Consumer *consumer_open(Queue *queue, const char *stream, const char *name) {
    Consumer *consumer = NEW(Consumer);
    *consumer = (Consumer){.queue = queue, .stream = stream, .name = name};
    consumer->redis = redis_open(&queue->url, (RedisHooks){0});
    return consumer;
}

static void reading_free(ConsumerState *reading) {
    freeReplyObject(reading->reply);
    arena_free(&reading->arena);
    *reading = (ConsumerState){0};
}

static void settle_done(Consumer *consumer) {
    Deliveries done = consumer->done.deliveries;
    if (done.count) {
        queue_settle_all(consumer->queue, done.items, done.count);
        FAULT_POINT("after-ack", consumer->stream);
    }
    reading_free(&consumer->done);
}

void consumer_settle(Consumer *consumer) {
    settle_done(consumer);
    consumer->done = consumer->latest;
    consumer->latest = (ConsumerState){0};
}

void consumer_close(Consumer *consumer) {
    settle_done(consumer);
    reading_free(&consumer->latest);
    redis_close(consumer->redis);
    buf_free(&consumer->cursor);
    free(consumer);
}

void consumer_rewind(Consumer *consumer) {
    consumer->next_rewind = deadline_in(0);
}

static bool fetch(Consumer *consumer, size_t max, Error *err) {
    if (consumer->cursor.len == 0 && deadline_left_ms(consumer->next_rewind) == 0) {
        buf_set(&consumer->cursor, S("0"));
        consumer->next_rewind = deadline_in(REWIND_EVERY_MS);
    }
    if (consumer->cursor.len) {
        settle_done(consumer);
    }
    int64_t block_ms = consumer->done.reply ? BRIEF_BLOCK_MS : BLOCK_MS;
    Slice from = consumer->cursor.len ? buf_slice(&consumer->cursor) : S(">");
    Slices command =
        SLICES(S("XREADGROUP"), S("GROUP"), S(CONSUMER_GROUP), slice_of(consumer->name), S("COUNT"),
               SLICE_INT((int64_t)max), S("BLOCK"), SLICE_INT(block_ms), S("STREAMS"),
               slice_of(consumer->stream), from);
    consumer->latest.reply = redis_call(consumer->redis, command, block_ms + REDIS_CALL_MS, err);
    settle_done(consumer);
    return consumer->latest.reply != NULL;
}

static void unpack(Consumer *consumer) {
    ConsumerState *reading = &consumer->latest;
    const redisReply *entries = redis_element(redis_element(reading->reply, 0), 1);
    bool repeated = consumer->cursor.len > 0;
    buf_clear(&consumer->cursor);
    for (size_t i = 0; redis_element(entries, i); i++) {
        Slice id = redis_slice(redis_element(redis_element(entries, i), 0));
        const redisReply *fields = redis_element(redis_element(entries, i), 1);
        Delivery delivery = {consumer->stream, id.data, {.run = ""}, repeated};
        if (repeated) {
            buf_set(&consumer->cursor, id);
        }
        if (envelope_read(fields, &delivery.envelope)) {
            *ARRAY_PUSH(&reading->arena, &reading->deliveries) = delivery;
            continue;
        }
        if (redis_element(fields, 0)) {
            log_warn("dropped entry %s of %s, whose format is unknown", id.data, consumer->stream);
        }
        queue_settle(consumer->queue, &delivery);
    }
}

static void recover(Consumer *consumer, Error *err) {
    buf_clear(&consumer->cursor);
    consumer_rewind(consumer);
    Slice cause = slice_of(err->message);
    if (slice_contains(cause, S("NOGROUP")) || slice_contains(cause, S("UNBLOCKED"))) {
        Slices create = SLICES(S("EVAL"), S(CREATE_GROUP), S("1"), slice_of(consumer->stream));
        OWNED(redisReply) created = redis_call(consumer->redis, create, REDIS_CALL_MS, err);
        if (created || slice_contains(slice_of(err->message), S("BUSYGROUP"))) {
            return;
        }
    }
    if (!consumer->troubled && !fiber_cancelled()) {
        log_warn("cannot read %s, and will keep trying: %s", consumer->stream, err->message);
    }
    consumer->troubled = true;
    fiber_sleep(RETRY_PAUSE_MS, IGNORE_ERROR);
}

Deliveries consumer_read(Consumer *consumer, size_t max) {
    reading_free(&consumer->latest);
    while (consumer->latest.deliveries.count == 0 && !fiber_cancelled()) {
        reading_free(&consumer->latest);
        Error err;
        if (fetch(consumer, max, &err)) {
            consumer->troubled = false;
            unpack(consumer);
        } else {
            recover(consumer, &err);
        }
    }
    return consumer->latest.deliveries;
}
