#include "common/queue/move.h"

#include <inttypes.h>

Move move_begin(Queue *queue, const char *name, const Envelope *job) {
    Move move = {queue};
    EACH (word, STRINGS("EVALSHA", queue->script_sha, "0", name)) {
        move_add_text(&move, *word);
    }
    if (job) {
        move_add_job(&move, job);
    }
    return move;
}

void move_free(Move *move) {
    arena_free(&move->arena);
}

void move_add(Move *move, Slice bytes) {
    *ARRAY_PUSH(&move->arena, &move->command) = bytes;
}

void move_add_text(Move *move, const char *text) {
    move_add(move, slice_of(text));
}

void move_add_number(Move *move, int64_t number) {
    move_add(move, arena_copy(&move->arena, SLICE_INT(number)));
}

void move_add_job(Move *move, const Envelope *job) {
    move_add_text(move, arena_printf(&move->arena, "%s:%" PRId64 ":%" PRId64, job->run, job->step,
                                     job->attempt));
}

void move_send(Move *move) {
    redis_send(move->queue->redis, move->command);
}

redisReply *move_call(Move *move, Error *err) {
    return redis_call(move->queue->redis, move->command, REDIS_CALL_MS, err);
}
