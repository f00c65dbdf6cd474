/* A run's events, as lines for a person. */
#pragma once

#include "common/base/json.h"

/* Zero it first. */
typedef struct {
    Buf streamed; /* Deltas have shown this much of the message or output under way. */
    bool replying;
    json_t *held; /* These events wait for the end of the reply that is being shown. */
} Renderer;

void renderer_free(Renderer *renderer);
void render_event(Renderer *renderer, const char *type, const json_t *data);
/* Whether it tells of the sandbox's start, which may go on while the model's first reply comes. */
bool render_is_aside(const char *type, const json_t *data);
/* In a few words, what a run is doing after such an event; NULL if that changes nothing. */
const char *render_activity(const char *type);
/* The tool of a call, and what it is called on. */
const char *render_call_title(const json_t *data, Arena *arena);
/* Prints it on one line, in ASCII. */
void render_json(const json_t *value);
/* Shows the data of attempt.finished. */
void render_attempt(const json_t *attempt);
/* These show one of a run's `waiting_on`. The second adds how to answer it. */
void render_subject(const json_t *question);
void render_question(const json_t *question);
/*
 * Shows a subagent's events, and the live output of scripts, which come under the ids of children.
 */
void render_child_event(Renderer *renderer, const char *type, const json_t *data);
