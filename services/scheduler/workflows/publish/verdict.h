/* The stage of `publish` that runs the session's check. */
#pragma once

#include "services/scheduler/engine/pure/workflow.h"

typedef struct {
    const char *command;
    const char *tree; /* that it was run on */
    bool reached;
    bool passed;
    const char *ending;
    int64_t exit_code;
    const char *output; /* its end */
    const char *undone; /* These are the files that it changed, one a line. */
    bool undo_owed;     /* It was interrupted, so its changes are still there. */
} Verdict;
extern const WireType WIRE_VERDICT;

/* Fills it in instead, if these very changes have passed before. */
bool verdict_is_owed(const Flow *flow, Verdict *verdict, const Changes *changes);
void verdict_seek(Flow *flow, Verdict *verdict, const Changes *changes);
/* Returns whether `input` was the check's end. */
bool verdict_take(Flow *flow, Verdict *verdict, const Input *input);

bool verdict_failed(const Verdict *verdict);
/* Null, and empty, if none was reached. */
json_t *verdict_json(const Verdict *verdict);
const char *verdict_markdown(Arena *arena, const Verdict *verdict, const char *commit);
const char *verdict_for_agent(Arena *arena, const Verdict *verdict);
