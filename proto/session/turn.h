/* The terms on which an agent takes a turn: what it may spend, and what its work must pass. */
#pragma once

#include "common/base/json.h"
#include "proto/session/conversation.h"

/* 0 leaves a limit to the session, or else to the default. Subagents spend from the same one. */
typedef struct {
    int64_t steps; /* model calls */
    int64_t tokens;
    int64_t cost_micros;
    int64_t seconds;
    int64_t repeats; /* of the same calls with the same results */
} Budget;
extern const WireType WIRE_BUDGET;

/* From and to the API's form. */
bool budget_parse(const json_t *json, Budget *out, Error *err);
json_t *budget_json(const Budget *budget);
/* `budget`, with `fallback`'s limits where it has none. */
Budget budget_or(Budget budget, const Budget *fallback);

/* A command that Outboard runs on the agent's changes, before it publishes them. */
typedef struct {
    const char *command; /* empty for none */
    int64_t timeout_s;
    int64_t retries; /* how often a failure goes back to the agent */
    Slice typed;     /* from keyring_seal_typed */
} Check;
extern const WireType WIRE_CHECK;

/* The API's form is a command, or an object with one. */
bool check_parse(const json_t *json, Arena *arena, Check *out, Error *err);
json_t *check_describe(const Check *check);

/* The turn that is under way, or else the last. */
typedef struct {
    const char *open_run; /* its run, for as long as a message can join it */
    Messages joined;      /* for the model, before its next reply */
    const char *model;    /* if other than the session's */
    const char *effort;   /* if other than the session's */
    Budget budget;
    Budget spent;    /* the first three */
    bool unpriced;   /* Some of what it has spent has no known cost. */
    bool unattended; /* nobody is there to answer a question */
    Strings refused_hosts;
} Turn;
extern const WireType WIRE_TURN;

json_t *turn_spent_json(const Turn *turn);

/* One turn's part in the work on a session's branch, from which pull requests are described. */
typedef struct {
    int64_t turn;
    int64_t began_ms;
    const char *asked;  /* This is the start of a person's own words. */
    const char *report; /* It is empty until the agent has handed the work in. */
    const char *tree;   /* It is empty until the files have been captured. */
    bool idle;          /* The turn changed no file. */
    bool stopped;
} WorkEntry;
extern const WireType WIRE_WORK_ENTRY;
typedef ARRAY(WorkEntry) WorkLog;

/* For an outside agent that would rather have the prompt as a file than on its standard input. */
#define OUTSIDE_PREAMBLE                                                      \
    "export OUTBOARD_PROMPT_FILE=$(mktemp); cat >\"$OUTBOARD_PROMPT_FILE\"\n" \
    "exec <\"$OUTBOARD_PROMPT_FILE\"\n"

/* Another maker's agent, which takes a task's turns as a command in the sandbox. */
typedef struct {
    const char *command; /* empty for Outboard's own */
    Slice history;       /* the end of what it has been asked and has said */
    Slice typed;         /* from keyring_seal_typed, of the preamble and the command */
} OutsideAgent;
extern const WireType WIRE_OUTSIDE_AGENT;

/* What a turn or a task came to. */
#define OUTCOME_PR_CREATED "pr_created"
#define OUTCOME_UPDATED "updated"
#define OUTCOME_NO_CHANGES "no_changes"
#define OUTCOME_FAILED "failed"
