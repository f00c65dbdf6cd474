/* What the stages of `sync-stack` share. sync_stack.c has the table of moves between them. */
#pragma once

#include "services/scheduler/flow/stages.h"
#include "services/scheduler/flow/workflows.h"

typedef struct {
    const char *stage;
    SyncStackInput input;
    const char *path;        /* The step that is under way is about this checkout's stack. */
    int64_t level;           /* In the forge's stages, it is about this layer. */
    const char *closed_base; /* That layer's pull request is closed, and had this base. */

    int64_t at;    /* This is the index of the checkout whose files are being seen to. */
    Slice fetched; /* This is its FetchResult. */
    bool whole;    /* It lacks commits that it was thought to have. */
    int64_t restarts;
} SyncStack;

enum {
    STACK_NONE_LEFT = STAGE_OWN_ENDS,
    STACK_PULL_CLOSED,   /* The pull request is closed, and was not merged. */
    STACK_NEEDS_MORE,    /* The bundle has left out too much. */
    STACK_NEEDS_SANDBOX, /* The sandbox has stopped. */
};

/* survey.c asks the forge what has become of each pull request, and tells it of the stack. */
extern const Stage SURVEY_STAGE, FIND_BRANCHES_STAGE, PLACE_PULL_STAGE;
