/* What each family uses at one moment, from /proc. */
#pragma once

#include "services/guest/family.h"

typedef enum {
    USE_TASKS,
    USE_MEMORY_BYTES,
    USE_CPU_TICKS,
    USE_WRITTEN_BYTES,
    USE_KINDS,
} Use;

typedef struct {
    int64_t family;
    int64_t uses[USE_KINDS];
    char name[16]; /* of its largest process */
    int64_t largest_bytes;
} FamilyUse;

typedef enum {
    SURVEY_QUICK,  /* memory is what is resident, so shared pages and files count many times */
    SURVEY_MEMORY, /* memory is each one's share of what no file on disk backs */
    SURVEY_WRITES, /* as the first, with USE_WRITTEN_BYTES */
} SurveyDepth;

typedef struct {
    ARRAY(FamilyUse) families;
    int64_t totals[USE_KINDS]; /* memory includes /dev/shm */
    Arena arena;
} Survey;

Survey survey_take(SurveyDepth depth);
void survey_free(Survey *survey);
DEFINE_SCOPED(Survey, survey_free)
/* Frees `kept`, and moves `latest` there. */
void survey_keep(Survey *kept, Survey *latest);

/* NULL if none of it runs. */
const FamilyUse *survey_find(const Survey *survey, int64_t family);
/* The family whose use has risen most since `before`, and by how much. NULL if none has. */
const FamilyUse *survey_top_riser(const Survey *survey, const Survey *before, Use use,
                                  int64_t *rise);

/* The processor time that the guest itself has taken. */
int64_t own_cpu_ms(void);
/* The number after `label` in the text of a file of the kernel's, or 0. */
int64_t number_after(const char *text, const char *label);
