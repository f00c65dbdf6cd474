/* The loop that every agent runs: a model call, its tool calls, and again until it makes none. */
#pragma once

#include "services/scheduler/agent/cache_keeper.h"
#include "services/scheduler/agent/context/budget.h"
#include "services/scheduler/agent/context/head_start.h"
#include "services/scheduler/agent/tools/calls.h"

/* It comes first in a workflow's state, whose table then begins with LOOP_FIELDS. */
typedef struct {
    const char *role;
    int64_t head; /* This and the next are of a subagent's conversation. */
    Strings standing;
    Briefing briefing;
    HeadStart head_start;
    bool offered;  /* The MCP servers' tools have been put on offer. */
    bool recalled; /* The repositories' memories have been asked for. */
    CallQueue calls;
    Repeats repeats;
    int64_t cut_replies; /* This and the next two count how many have come in a row. */
    int64_t empty_replies;
    int64_t compactions;
    CacheKeeper cache;
    Slice text;    /* These are the model's last words, once it has stopped. */
    bool answered; /* The model has replied in this run, so its URL is right. */
} Loop;

#define LOOP_FIELDS                                                                          \
    FIELD("role", Loop, role), FIELD("head", Loop, head), FIELD("standing", Loop, standing), \
        STRUCT_FIELD("calls", Loop, calls, WIRE_CALL_QUEUE),                                 \
        ARRAY_FIELD("rut", Loop, repeats, WIRE_REPEAT_MARK),                                 \
        FIELD("cut_replies", Loop, cut_replies), FIELD("compactions", Loop, compactions),    \
        FIELD("text", Loop, text), STRUCT_FIELD("briefing", Loop, briefing, WIRE_BRIEFING),  \
        FIELD("offered", Loop, offered), FIELD("answered", Loop, answered),                  \
        FIELD("empty_replies", Loop, empty_replies), FIELD("recalled", Loop, recalled),      \
        STRUCT_FIELD("cache", Loop, cache, WIRE_CACHE_KEEPER),                               \
        STRUCT_FIELD("head_start", Loop, head_start, WIRE_HEAD_START)

Conversation loop_conversation(Flow *flow, Loop *loop);

/* Adds the session's notice and joined messages, which must not part a call from its result. */
void loop_pass_on_news(Flow *flow, Loop *loop);
/* Begins or resumes its work, now that the sandbox has been prepared. */
void loop_start(Flow *flow, Loop *loop);
/* Whether an input is the loop's, whatever else its run is waiting for. */
bool loop_awaits(const Loop *loop, const Input *input);
/*
 * Takes the outcome of anything that it began, the end of a `prepare`, or INPUT_LAST. Returns true
 * if the model has now stopped. May fail the run.
 */
bool loop_take(Flow *flow, Loop *loop, const Input *input);
