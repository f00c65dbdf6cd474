/* The tools as a model sees them. The scheduler offers and checks them; the driver runs them. */
#pragma once

#include "common/base/json.h"

#define TOOL_RESULT_MAX_BYTES (32 * KIB)
#define TOOL_PARAMS_MAX 6

typedef enum {
    PARAM_LINE,    /* a string that is not empty and fits in one argument of a command */
    PARAM_CONTENT, /* any string */
    PARAM_COUNT,   /* a whole number, not negative */
    PARAM_FLAG,
} ParamType;

typedef struct {
    const char *name;
    ParamType type;
    bool required;
    const char *description;
} ToolParam;

typedef struct {
    const char *name;
    bool writes; /* to the workspace, so it needs the lease */
    const char *description;
    ToolParam params[TOOL_PARAMS_MAX]; /* ends at the first without a name */
} ToolSpec;

extern const ToolSpec TOOLS[];
extern const size_t TOOL_COUNT;

/* NULL if there is none, with a message that lists those there are. */
const ToolSpec *tool_find(const char *name, Error *err);
/* The JSON Schema of its arguments. */
json_t *tool_schema(const ToolSpec *tool);
/*
 * Checks an object of arguments, with messages meant for the model. Mends what is harmless in
 * place: a number or flag written as a string, and null or "" for an option left out.
 */
bool tool_check_arguments(const ToolSpec *tool, json_t *arguments, Error *err);
