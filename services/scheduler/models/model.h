/* From a model's name to its endpoint, its dialect and its profile. */
#pragma once

#include "services/scheduler/models/dialect.h"

typedef struct {
    const char *name; /* ENDPOINT/ID */
    const char *id;
    const Dialect *dialect;
    Endpoint endpoint;
    ModelProfile profile;
    bool chose_responses; /* Its name says Chat Completions, but it needs the newer API. */
} Model;

/*
 * Gives what the settings and the catalog say. An empty `name` means OUTBOARD_MODEL, or else the
 * default of the first provider with a key.
 */
bool model_resolve(const char *name, const Settings *settings, Arena *arena, Model *out,
                   Error *err);
/* Once all that can be learned is in its profile, chooses the API and the limits to go by. */
void model_settle(Model *model, const Settings *settings, Arena *arena);
