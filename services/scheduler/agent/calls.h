/*
 * The tool calls of a model's reply, run one at a time and in order. Whatever becomes of a call,
 * it gets a result in the conversation, since providers refuse a history with a call unanswered.
 */
#pragma once

#include "services/scheduler/engine/workflow.h"

typedef struct {
    Blocks waiting; /* the first is the one under way */
    bool announced; /* the first has had its tool.started event */
} CallQueue;
extern const WireType WIRE_CALL_QUEUE;

/* Returns whether the message has any calls. */
bool calls_enqueue(Flow *flow, CallQueue *queue, const Message *message);
/* Issues the step of the next call, answering those that cannot run. False if none is left. */
bool calls_start_next(Flow *flow, CallQueue *queue);
/* Answers the call under way with its step's outcome. May fail the run. */
void calls_take_outcome(Flow *flow, CallQueue *queue, const Input *input);
/* Answers all that are left as not run. */
void calls_abandon(Flow *flow, CallQueue *queue);
