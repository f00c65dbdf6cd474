/* From a model's name to its endpoint, its dialect and its profile. */
#pragma once

#include "services/scheduler/models/dialect.h"

#define ERR_WINDOW_TOO_SMALL "window_too_small"

/*
 * Gives what the settings and the catalog say. An empty `name` means OUTBOARD_MODEL, or else the
 * default of the first provider with a key.
 */
bool model_resolve(const char *name, const Settings *settings, Arena *arena, Model *out,
                   Error *err);
/* Once all that can be learned is in its profile, chooses the API and the limits to go by. */
void model_settle(Model *model, const Settings *settings, Arena *arena);
/* Fails if its server gives it a window that no agent could work in, and would not say so. */
bool model_check_window(const Model *model, Error *err);
