/* The stages of `prepare` that fill a sandbox: the repositories, a template, the scripts. */
#pragma once

#include "services/scheduler/workflows/workflows.h"

/* The state of `prepare`. */
typedef struct {
    PrepareInput input;
    int64_t restarts;
    int64_t setbacks;
    bool started;
    /* The folder that it was moved away from, until it has started elsewhere. */
    const char *former_driver;
    const char *former_id;
    int64_t former_incarnation;
    bool setup_ran;
    const char *provider; /* of the driver that it was placed on */
    bool templates_exist;
    bool template_chosen;
    bool prebuild_unusable;
    int64_t start_at; /* the checkout whose start script is next */
    bool from_branch; /* any checkout has come from the session's branch */
    /* What was fetched, for the first checkout that is absent. */
    const char *bundle;
    Strings shallow;
    const char *image;
    bool has_start;
    const char *branch_commit; /* if the bundle is of the session's own branch */
    bool branch_gone;
    int64_t network_revision; /* that the last start carried */
} Prepare;

/* These issue the next step that is owed before the start, or after it. False if none is. */
bool furnish_before_start(Flow *flow, const Prepare *prepare);
bool furnish_after_start(Flow *flow, Prepare *prepare);
/* Takes the result of such a step. May fail the run. */
void furnish_take(Flow *flow, Prepare *prepare, const Input *input);
/* Whether it can do without a step that failed. */
bool furnish_forgo(Flow *flow, Prepare *prepare, const Input *input);
/* The same for one that concerned a submodule, which is no setback. */
bool furnish_spare_submodule(Flow *flow, const Input *input);

/* Fails the run unless there is a secret for each variable that the repository needs. */
void furnish_check_variables(Flow *flow, const Prepare *prepare);

/* The mode that the sandbox must be in for what comes next. */
const char *furnish_mode(const Flow *flow, const Prepare *prepare);
