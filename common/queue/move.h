/* A call of one of the moves in queue.lua, being put together. Only for this folder. */
#pragma once

#include "common/queue/queue.h"

typedef struct {
    Queue *queue;
    Arena arena;
    Slices command;
} Move;

/* The job, if not NULL, is the move's first argument. */
Move move_begin(Queue *queue, const char *name, const Envelope *job);
void move_free(Move *move);
DEFINE_SCOPED(Move, move_free)

/* Arguments are borrowed. */
void move_add(Move *move, Slice bytes);
void move_add_text(Move *move, const char *text);
void move_add_number(Move *move, int64_t number);
void move_add_job(Move *move, const Envelope *job);

/* As redis_send and redis_call. */
void move_send(Move *move);
redisReply *move_call(Move *move, Error *err);
