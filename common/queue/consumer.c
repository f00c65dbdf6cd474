#include "common/queue/consumer.h"

#include "common/base/log.h"

#define BLOCK_MS (5 * SECOND_MS)
#define RETRY_PAUSE_MS 100
/* An acknowledgement can be lost with no trouble on this connection to tell of it. */
#define REWIND_EVERY_MS (10 * SECOND_MS)
/* By a script, which may go past maxmemory: a worker without its streams hears no cancellation. */
#define CREATE_GROUP          \
    "#!lua flags=allow-oom\n" \
    "return redis.call('XGROUP', 'CREATE', KEYS[1], '" CONSUMER_GROUP "', 0, 'MKSTREAM')"

struct Consumer {
    Queue *queue;
    Redis *redis;
    const char *stream;
    const char *name;
    Buf cursor; /* how far through our unsettled entries we are; empty once past them */
    Deadline next_rewind;
    bool troubled; /* so that an outage is logged once */
    redisReply *reply;
    Arena arena;
};

Consumer *consumer_open(Queue *queue, const char *stream, const char *name) {
    Consumer *consumer = NEW(Consumer);
    *consumer = (Consumer){.queue = queue, .stream = stream, .name = name};
    consumer->redis = redis_open(&queue->url, (RedisHooks){0});
    return consumer;
}

static void drop_reply(Consumer *consumer) {
    freeReplyObject(STEAL(consumer->reply));
    arena_free(&consumer->arena);
}

void consumer_close(Consumer *consumer) {
    drop_reply(consumer);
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
    Slice from = consumer->cursor.len ? buf_slice(&consumer->cursor) : S(">");
    Slices command =
        SLICES(S("XREADGROUP"), S("GROUP"), S(CONSUMER_GROUP), slice_of(consumer->name), S("COUNT"),
               SLICE_INT((int64_t)max), S("BLOCK"), SLICE_INT(BLOCK_MS), S("STREAMS"),
               slice_of(consumer->stream), from);
    consumer->reply = redis_call(consumer->redis, command, BLOCK_MS + REDIS_CALL_MS, err);
    return consumer->reply != NULL;
}

static Deliveries unpack(Consumer *consumer) {
    const redisReply *entries = redis_element(redis_element(consumer->reply, 0), 1);
    bool repeated = consumer->cursor.len > 0;
    buf_clear(&consumer->cursor);
    Deliveries deliveries = {0};
    for (size_t i = 0; redis_element(entries, i); i++) {
        Slice id = redis_slice(redis_element(redis_element(entries, i), 0));
        const redisReply *fields = redis_element(redis_element(entries, i), 1);
        Delivery delivery = {consumer->stream, id.data, {.run = ""}, repeated};
        if (repeated) {
            buf_set(&consumer->cursor, id);
        }
        if (envelope_read(fields, &delivery.envelope)) {
            *ARRAY_PUSH(&consumer->arena, &deliveries) = delivery;
            continue;
        }
        if (redis_element(fields, 0)) {
            log_warn("dropped entry %s of %s, whose format is unknown", id.data, consumer->stream);
        }
        queue_settle(consumer->queue, &delivery);
    }
    return deliveries;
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
    Deliveries deliveries = {0};
    while (deliveries.count == 0 && !fiber_cancelled()) {
        drop_reply(consumer);
        Error err;
        if (fetch(consumer, max, &err)) {
            consumer->troubled = false;
            deliveries = unpack(consumer);
        } else {
            recover(consumer, &err);
        }
    }
    return deliveries;
}
