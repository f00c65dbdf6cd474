/* The operator's file of endpoints, windows, prices and fallbacks. See docs/models.md. */
#pragma once

#include "common/base/json.h"

/* Each API that is spoken: its name, and its Dialect in services/scheduler/models. */
#define EACH_DIALECT(ROW)               \
    ROW("anthropic", ANTHROPIC_DIALECT) \
    ROW("openai", OPENAI_DIALECT)       \
    ROW("responses", RESPONSES_DIALECT)

#define SCRIPTED_MODEL "scripted/demo"
#define UNKNOWN_WINDOW_TOKENS 128000

typedef struct {
    const char *name;
    const char *dialect;
    const char *url;
    const char *key_variable; /* empty if it needs no key */
    const char *key;          /* empty until model_list_read_keys */
    bool omits_done;
} NamedEndpoint;

/* In dollars for a million tokens, which is millionths of a dollar for one. */
typedef struct {
    double input;
    double output;
    double cache_read;
    double cache_write;
} Price;

typedef struct {
    const char *name; /* ENDPOINT/ID */
    int64_t window_tokens;
    int64_t max_output_tokens; /* 0 for OUTBOARD_MAX_OUTPUT_TOKENS */
    bool priced;
    Price price;
    const char *fallback; /* or empty */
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

/* NULL if there is none of that name. */
const NamedEndpoint *model_list_endpoint(const ModelList *list, Slice name);
/* One that is not listed has the default window and no price. Borrows `name`. */
ListedModel model_list_find(const ModelList *list, const char *name);

/* Checks the form ENDPOINT/ID. Each dialect's name stands for an endpoint too. */
bool model_name_check(const ModelList *list, Slice name, Error *err);
