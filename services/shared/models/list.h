/* The operator's file of endpoints and model profiles. See docs/operate/models.md. */
#pragma once

#include "common/base/json.h"
#include "services/shared/models/profile.h"

/* Each API that is spoken: its name, and its Dialect in services/scheduler/models. */
#define EACH_DIALECT(ROW)               \
    ROW("anthropic", ANTHROPIC_DIALECT) \
    ROW("openai", OPENAI_DIALECT)       \
    ROW("responses", RESPONSES_DIALECT)

/* Each cloud that serves others' models has a name, and a Host in the scheduler's models/hosts. */
#define EACH_HOST(ROW) \
    ROW("bedrock", BEDROCK_HOST) ROW("vertex", VERTEX_HOST) ROW("azure", AZURE_HOST)

#define SCRIPTED_MODEL "scripted/demo"

typedef struct {
    const char *name;
    const char *dialect;
    const char *url;
    const char *key_variable;      /* It is empty if the endpoint needs no key. */
    const char *key;               /* It is empty until model_list_read_keys. */
    const ModelProvider *provider; /* It is NULL unless the file names one. */
} NamedEndpoint;

typedef struct {
    const char *name; /* Its form is ENDPOINT/ID. */
    ModelProfile profile;
} ListedModel;

/* A zeroed one is empty. */
typedef struct {
    ARRAY(NamedEndpoint) endpoints;
    ARRAY(ListedModel) models;
} ModelList;

/* Errors quote no value from the file, in case somebody has put a key there. */
bool model_list_parse(Slice yaml, Arena *arena, ModelList *out, Error *err);
bool model_list_load(const char *path, Arena *arena, ModelList *out, Error *err);
bool model_list_read_keys(const ModelList *list, Arena *arena, Error *err);

/* Returns NULL if there is none of that name. */
const NamedEndpoint *model_list_endpoint(const ModelList *list, Slice name);
/* What the file says of a model, which is nothing if it is not listed. */
ModelProfile model_list_find(const ModelList *list, const char *name);
/* Returns the model's profile, with its gaps filled from the catalog. */
ModelProfile model_list_profile(const ModelList *list, const char *name, Arena *arena);

/* Checks the form ENDPOINT/ID. Each dialect's and host's name stands for an endpoint too. */
bool model_name_check(const ModelList *list, Slice name, Error *err);
