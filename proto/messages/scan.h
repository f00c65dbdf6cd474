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
    Strings folders;  /* The instructions of these folders of the workspace are read. */
    bool whole;       /* The skills are listed too, as are the folders that have instructions. */
    Strings commands; /* Each is a person's "NAME ARGUMENTS", which may name a skill to load. */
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
    ARRAY(Instructions) instructions; /* Only the folders that have any are here. */
    Strings folders;                  /* These folders below the root have instructions. */
    SkillList skills;
    ARRAY(LoadedSkill) loaded;
} ScanResult;
