#include "common/queue/query.h"

#include "common/crypto/hash.h"

#define KIND_QUERY "query"
#define KIND_REPLY "reply"
#define ROSTER_KINDS "answers"
#define ROSTER_SINCE "answers_since_ms"
#define LOOK_EVERY_MS (2 * SECOND_MS)

typedef struct {
    const char *kind;
    const char *asker;
    Slice request;
} Query;

static const WireField QUERY_FIELDS[] = {
    FIELD("kind", Query, kind),
    FIELD("asker", Query, asker, .required = true),
    FIELD("request", Query, request),
};
static const WireType WIRE_QUERY = WIRE_TYPE(Query, QUERY_FIELDS);

typedef struct {
    Arena *arena;
    const Outcome *outcome;
    Cond replied;
} Awaited;

typedef struct {
    Queries *queries;
    const char *id;
    const Query *query;
    Arena arena;
} Answering;

/* Never makes the stream, since nobody would clear away that of a worker that has left. */
static void send_signal(Queue *queue, const char *worker, const Envelope *signal) {
    SCOPED(Arena) arena = {0};
    Slices command =
        SLICES(S("XADD"), slice_of(arena_printf(&arena, SIGNALS_STREAM_PREFIX "%s", worker)),
               S("NOMKSTREAM"), S("*"));
    envelope_write(signal, &arena, &command);
    redis_send(queue->redis, command);
}

const char *query_find_worker(json_t *roster, const QueryType *type) {
    const char *chosen = NULL;
    size_t seen = 0;
    JSON_EACH_MEMBER (name, about, roster) {
        bool answers = json_lists(json_at(about, ROSTER_KINDS), type->kind);
        if (answers && random_digest().bytes[0] % ++seen == 0) {
            chosen = name;
        }
    }
    return chosen;
}

/* An answer may be long in coming, and none will come from a process that has died meanwhile. */
static bool await_reply(Queries *queries, Awaited *awaited, const char *worker, int64_t since_ms,
                        Deadline deadline, Error *err) {
    while (!awaited->outcome) {
        int64_t left_ms = min_int(deadline_left_ms(deadline), LOOK_EVERY_MS);
        if (cond_wait(&awaited->replied, deadline_in(left_ms), err)) {
            continue;
        }
        if (!error_is(err, ERR_TIMEOUT) || left_ms < LOOK_EVERY_MS) {
            return fail_transient(err, err->code, "worker %s has not answered in time", worker);
        }
        OWNED(json_t) roster = roster_read(queries->queue, IGNORE_ERROR);
        if (roster && !awaited->outcome &&
            json_int_at(json_object_get(roster, worker), ROSTER_SINCE) != since_ms) {
            return fail_transient(err, ERR_UNAVAILABLE, "worker %s has stopped", worker);
        }
    }
    return true;
}

const void *query_ask(Queries *queries, const QueryType *type, const void *request,
                      Deadline deadline, Arena *arena, Error *err) {
    OWNED(json_t) roster = roster_read(queries->queue, err);
    const char *worker = query_find_worker(roster, type);
    if (!worker) {
        fail_transient(err, ERR_UNAVAILABLE, "%s",
                       roster ? "no worker that could answer is running" : err->message);
        return NULL;
    }
    const char *id = id_make(arena, "query", random_digest());
    Query query = {type->kind, queries->name, wire_encode_in(arena, type->request, request)};
    Awaited awaited = {arena};
    map_put(&queries->awaited, id, &awaited);
    Slice body = wire_encode_in(arena, &WIRE_QUERY, &query);
    send_signal(queries->queue, worker, &(Envelope){KIND_QUERY, .run = id, .body = body});
    int64_t since_ms = json_int_at(json_object_get(roster, worker), ROSTER_SINCE);
    bool replied = await_reply(queries, &awaited, worker, since_ms, deadline, err);
    map_remove(&queries->awaited, id);
    if (!replied) {
        return NULL;
    }
    const Failure *failure = &awaited.outcome->failure;
    if (*failure->code) {
        error_set(err, failure->code, failure->transient, "%s", failure->message);
        return NULL;
    }
    return wire_decode(arena, type->result, awaited.outcome->result, err);
}

static bool perform(Answering *answering, Slice *encoded_result, Error *err) {
    const Queries *queries = answering->queries;
    const QueryHandler *handler = queries->handlers;
    size_t left = queries->handler_count;
    for (; left && !text_equal(handler->type->kind, answering->query->kind); left--) {
        handler++;
    }
    if (!left || queries->answering.members.count > QUERIES_AT_ONCE) {
        return fail_transient(err, ERR_UNAVAILABLE, "worker %s cannot answer that just now",
                              queries->name);
    }
    Arena *arena = &answering->arena;
    const void *request =
        wire_decode(arena, handler->type->request, answering->query->request, err);
    void *result = arena_alloc(arena, handler->type->result->size);
    if (!request || !handler->answer(queries->service, request, arena, result, err)) {
        return false;
    }
    *encoded_result = wire_encode_in(arena, handler->type->result, result);
    return true;
}

static void answer(void *arg) {
    Answering *answering = arg;
    Outcome outcome = {0};
    Error err;
    if (!perform(answering, &outcome.result, &err)) {
        outcome.failure = failure_from(&err, &answering->arena);
    }
    Slice body = wire_encode_in(&answering->arena, &WIRE_OUTCOME, &outcome);
    send_signal(answering->queries->queue, answering->query->asker,
                &(Envelope){KIND_REPLY, .run = answering->id, .body = body});
    arena_free(&answering->arena);
    free(answering);
}

static void take_query(Queries *queries, const Envelope *signal) {
    SCOPED(Arena) arena = {0};
    const Query *query = wire_decode(&arena, &WIRE_QUERY, signal->body, IGNORE_ERROR);
    if (query) {
        Answering *answering = NEW(Answering);
        *answering = (Answering){queries, arena_text(&arena, slice_of(signal->run)), query};
        arena_absorb(&answering->arena, &arena);
        group_spawn(&queries->answering, answer, answering);
    }
}

bool queries_take(Queries *queries, const Envelope *signal) {
    if (text_equal(signal->kind, KIND_QUERY)) {
        take_query(queries, signal);
        return true;
    }
    if (!text_equal(signal->kind, KIND_REPLY)) {
        return false;
    }
    Awaited *awaited = map_get(&queries->awaited, signal->run);
    if (awaited) {
        awaited->outcome = wire_decode(awaited->arena, &WIRE_OUTCOME, signal->body, IGNORE_ERROR);
        cond_wake_all(&awaited->replied);
    }
    return true;
}

void queries_describe(Queries *queries, json_t *about) {
    if (!queries->since_ms) {
        queries->since_ms = clock_now_ms();
    }
    json_object_set_new(about, ROSTER_SINCE, json_integer(queries->since_ms));
    json_t *kinds = json_array();
    for (size_t i = 0; i < queries->handler_count; i++) {
        json_array_append_new(kinds, json_string(queries->handlers[i].type->kind));
    }
    json_object_set_new(about, ROSTER_KINDS, kinds);
}

void queries_stop(Queries *queries) {
    group_stop(&queries->answering);
    map_free(&queries->awaited);
}
