/* A conversation that a workflow adds to: the session's own, or a subagent's. */
#pragma once

#include "services/scheduler/flow/workflow.h"

typedef struct {
    Flow *flow;
    int64_t *head;
    Strings *standing; /* Each of these marks what has been said on one topic. */
} Thread;

Thread thread_of_session(Flow *flow);

/* One with a topic is left unsaid if the same already stands. Returns whether it was said. */
bool thread_say(Thread thread, const Message *message);
/* Outboard's own words, in the user's role. */
void thread_note(Thread thread, const char *text);
/* Whether anything stands on a topic. */
bool thread_knows(Thread thread, const char *topic);
/* The topics that begin with `prefix` and on which anything stands, without that prefix. */
Strings thread_topics(Thread thread, const char *prefix);
/* Goes on from a new root. */
void thread_restart(Thread thread, Messages messages);
