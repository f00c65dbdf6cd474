/* The job that finds what a workspace has to tell an agent: its instructions and its skills. */
#pragma once

#include "proto/messages/sandbox_jobs.h"
#include "proto/messages/skills.h"

#define ROOT_FOLDER "."
#define ROOT_INSTRUCTIONS_MAX_BYTES (32 * KIB)
#define NESTED_INSTRUCTIONS_MAX_BYTES (16 * KIB)
#define SCANNED_FOLDERS_MAX 16

extern const JobType JOB_SANDBOX_SCAN;
typedef struct {
    SandboxTarget sandbox;
    Strings folders;  /* whose instructions to read, relative to the workspace */
    bool whole;       /* it also lists the skills, and the folders that have instructions */
    Strings commands; /* each a person's "NAME ARGUMENTS", to load if that names a skill */
} ScanRequest;

typedef struct {
    const char *folder;
    const char *path;
    const char *text;
    bool cut;
} Instructions;

typedef struct {
    const char *name;
    Slice text;
} LoadedSkill;

/* All of it is redacted. */
typedef struct {
    ARRAY(Instructions) instructions; /* of those folders that have any */
    Strings folders;                  /* below the root */
    SkillList skills;
    ARRAY(LoadedSkill) loaded;
} ScanResult;
