/* Memories: short notes about a repository, which an agent proposes and a person accepts. */
#pragma once

#include "common/queue/job.h"

#define MEMORY_MAX_BYTES 500
/* A repository may have this many that are accepted, and as many again that are only proposed. */
#define MEMORIES_MAX 50

typedef struct {
    const char *repo;
    const char *text;
    const char *id; /* This and the next are set only in a result. */
    bool accepted;
} Memory;

/* Takes a Memory, and gives it back as it is now stored. One that is known is left as it is. */
extern const JobType JOB_MEMORY_PROPOSE;
#define ERR_MEMORY_FULL "memory_full"

extern const JobType JOB_MEMORY_RECALL;
typedef struct {
    Strings repos;
} RecallRequest;
typedef struct {
    ARRAY(Memory) memories; /* These are the accepted ones, by repository and then by age. */
} RecallResult;

/* Returns the text on one line, or NULL with an error that says what a note must be. */
const char *memory_text_clean(Slice text, Arena *arena, Error *err);
