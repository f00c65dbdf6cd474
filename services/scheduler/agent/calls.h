/*
 * The tool calls of a model's reply, run one at a time and in order. Whatever becomes of a call,
 * it gets a result in the conversation, since providers refuse a history with a call unanswered.
 */
#pragma once

#include "services/scheduler/engine/workflow.h"

typedef struct {
    Blocks waiting; /* the first is the one under way */
    bool announced; /* the first has had its tool.started event */
    bool approved;  /* by a person */
} CallQueue;
extern const WireType WIRE_CALL_QUEUE;

/* Returns whether the message has any calls. */
bool calls_enqueue(Flow *flow, CallQueue *queue, const Message *message);
/*
 * Issues the step of the next call, or asks a person about it, or prepares the sandbox for it;
 * having answered those that cannot run or that the policy denies. False if none is left.
 */
bool calls_start_next(Flow *flow, CallQueue *queue);
/* Follow it by preparing the sandbox, and then with calls_start_next. */
void calls_take_answer(Flow *flow, CallQueue *queue, const Answer *reply);
/* Answers the call under way with its step's outcome. May fail the run. */
void calls_take_outcome(Flow *flow, CallQueue *queue, const Input *input);
/* Answers all that are left as not run. */
void calls_abandon(Flow *flow, CallQueue *queue);
