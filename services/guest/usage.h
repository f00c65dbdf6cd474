/* What each tree uses at one moment, from /proc. */
#pragma once

#include "services/guest/process_tree.h"

typedef enum {
    USE_TASKS,
    USE_MEMORY_BYTES,
    USE_CPU_TICKS,
    USE_WRITTEN_BYTES,
    USE_KINDS,
} Use;

typedef struct {
    int64_t tree;
    int64_t uses[USE_KINDS];
    char name[16]; /* This names its largest process. */
    int64_t largest_bytes;
} TreeUsage;

typedef enum {
    SAMPLE_QUICK,  /* Memory is what is resident, so shared pages and files count many times. */
    SAMPLE_MEMORY, /* Memory is each one's share of what no file on disk backs. */
    SAMPLE_WRITES, /* This adds USE_WRITTEN_BYTES to the first. */
} SampleDepth;

typedef struct {
    ARRAY(TreeUsage) trees;
    int64_t totals[USE_KINDS]; /* Memory includes /dev/shm. */
    Arena arena;
} UsageSample;

UsageSample sample_take(SampleDepth depth);
void sample_free(UsageSample *sample);
DEFINE_SCOPED(UsageSample, sample_free)
/* Frees `kept`, and moves `latest` there. */
void sample_keep(UsageSample *kept, UsageSample *latest);

/* Returns NULL if none of that tree runs. */
const TreeUsage *sample_find(const UsageSample *sample, int64_t tree);
/* The tree whose use has risen most since `before`, and by how much. NULL if none has. */
const TreeUsage *sample_top_riser(const UsageSample *sample, const UsageSample *before, Use use,
                                  int64_t *rise);

/* The processor time that the guest itself has taken. */
int64_t own_cpu_ms(void);
/* The number after `label` in the text of a file of the kernel's, or 0. */
int64_t number_after(const char *text, const char *label);
