/*
 * What providers tell of their models: in their lists, and by refusing requests. A scheduler keeps
 * it in memory for a while, since finding it out again costs a request that is free.
 */
#pragma once

#include "common/base/map.h"
#include "common/http/client.h"
#include "common/io/fiber.h"
#include "services/scheduler/models/model.h"

/* Set `http`, and zero the rest. */
typedef struct {
    HttpClient *http;
    Map by_model;
    List by_age;
    Cond asked;
} Discoveries;

void discoveries_free(Discoveries *discoveries);

/*
 * Completes the model's profile, asking its provider if there are gaps. Fails if the provider
 * could not be asked just now, but adds what has been learned all the same.
 */
bool discovery_apply(Discoveries *discoveries, Model *model, Arena *arena, Error *err);

typedef struct {
    int64_t window_tokens;
    unsigned quirks;
    bool unusable; /* The endpoint will not serve it as a helper. */
} Learned;

/* Adds to what has been learned of a model. */
void discovery_learn(Discoveries *discoveries, const char *model, Learned learned);
Learned discovery_learned(const Discoveries *discoveries, const char *model);
/* Has the provider asked again at the next call. */
void discovery_forget(Discoveries *discoveries, const char *model);

/* Returns NULL if the provider's list of models lacks it. */
const json_t *discovery_list_entry(const json_t *list, const char *id);
/* What a provider's list of models says of one. */
ModelProfile discovery_read_list(const json_t *list, const char *id, Arena *arena);
