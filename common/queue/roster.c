#include "common/queue/roster.h"

#include "common/queue/move.h"

bool roster_beat(Queue *queue, const char *worker, const json_t *about, bool *had_lapsed,
                 Error *err) {
    SCOPED(Move) move = move_begin(queue, "beat", NULL);
    move_add_text(&move, worker);
    move_add_text(&move, queue->life);
    move_add_number(&move, LEASE_MS);
    move_add(&move, json_dump_in(&move.arena, about));
    OWNED(redisReply) previous = move_call(&move, err);
    if (!previous) {
        return false;
    }
    /* This process is new, and may bring a newer library; or Redis is, and has none. */
    if (queue->functions.len && !slice_is(redis_slice(previous), queue->life)) {
        redis_send(queue->redis, SLICES(S("FUNCTION"), S("LOAD"), S("REPLACE"), queue->functions));
    }
    *had_lapsed = redis_slice(previous).len == 0;
    return true;
}

void roster_leave(Queue *queue, const char *worker) {
    SCOPED(Move) move = move_begin(queue, "leave", NULL);
    move_add_text(&move, worker);
    move_send(&move);
}

json_t *roster_read(Queue *queue, Error *err) {
    SCOPED(Move) move = move_begin(queue, "roster", NULL);
    OWNED(redisReply) rows = move_call(&move, err);
    json_t *roster = rows ? json_object() : NULL;
    for (size_t i = 0; redis_element(rows, i); i++) {
        const redisReply *row = redis_element(rows, i);
        json_object_set_new(roster, redis_slice(redis_element(row, 0)).data,
                            json_parse(redis_slice(redis_element(row, 1)), IGNORE_ERROR));
    }
    return roster;
}
