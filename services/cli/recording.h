/* What a session's log says was done to its files, as requests that would do it again. */
#pragma once

#include "common/base/json.h"

typedef struct {
    const char *method; /* NULL for what cannot be done again, which `label` then names */
    const char *route;  /* below the session's path */
    Slice body;
    const char *label;
    int64_t seq;
    size_t before; /* the position, counting from 1, of the deed that it followed; or 0 */
    bool by_model;
} Deed;
typedef ARRAY(Deed) Deeds;

typedef struct {
    int64_t turn;
    size_t deed;
} TurnMark;

/* Zeroed at first. */
typedef struct {
    const char *snapshot; /* that it began with; empty or NULL for none */
    bool read_only;       /* at first */
    bool model_closed;    /* Its network was open until a model acted. */
    Deeds deeds;          /* with those that a rewind has undone */
    size_t last;          /* as `before` */
    ARRAY(TurnMark) turn_ends;
    Deed call;  /* the agent's that is under way */
    bool asked; /* a person, who has not approved it */
    Arena arena;
} Recording;

void recording_free(Recording *recording);
DEFINE_SCOPED(Recording, recording_free)

/* Takes the session's events in order. */
void recording_add(Recording *recording, const json_t *event);
/* The deeds that led to the files as they are now, in order. */
Deeds recording_deeds(Recording *recording);
