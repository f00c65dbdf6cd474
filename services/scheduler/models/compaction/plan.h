/*
 * What is left of a conversation when it is compacted. Pure. In order, that is:
 *
 *   the system's messages, and others that stand
 *   what people asked: the last always, and the first and as many more as fit
 *   a summary of all that is not recent, and the todo list
 *   the recent messages, each call with its result
 */
#pragma once

#include "proto/messages/model_jobs.h"

typedef struct {
    Messages lasting;
    Messages older; /* These are to be summarised. */
    Slice todos;
    Messages recent;
    int64_t room_tokens;
} CompactionPlan;

/*
 * Providers limit images by their number and bytes, too. This puts a note in the place of each that
 * a tool returned before the last reply, or of `all`.
 */
void compaction_shed_pictures(Messages conversation, bool all, Arena *arena);
/* The result takes about half of `room_tokens`, apart from the system's messages. */
CompactionPlan compaction_plan(Messages conversation, int64_t room_tokens, Arena *arena);
/* The older messages as text for a model to read, cut in the middle to fit. */
Slice compaction_digest(const CompactionPlan *plan, size_t max_bytes, Arena *arena);
Messages compaction_assemble(const CompactionPlan *plan, Slice summary, Arena *arena);
