/* The tasks of `outboard eval`, as docs/operate/models.md describes their folders. */
#pragma once

#include "common/base/json.h"
#include "proto/session/turn.h"

typedef struct {
    const char *name;
    Slice prompt;
    Check check;
    Slice session; /* This JSON has the fields that are passed on to POST /v1/sessions. */
    /* Folders, or NULL: the workspace to begin with, and files that are laid over it at the end. */
    const char *files;
    const char *hidden;
} EvalTask;
typedef ARRAY(EvalTask) EvalTasks;

/* `folder` is a task, or holds some. All are checked, and they come in the order of their names. */
bool eval_tasks_load(const char *folder, Arena *arena, EvalTasks *out, Error *err);
