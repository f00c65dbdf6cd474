/* What the stages of `prepare` share. prepare.c has the table of moves between them. */
#pragma once

#include "services/scheduler/flow/stages.h"
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/flow/workspace.h"

/* This is enough to lose a driver and every checkpoint, and then to try a few drivers. */
#define SETBACKS_MAX 8

/* What has been fetched for the first checkout that is absent from the sandbox. */
typedef struct {
    const char *bundle;
    BundleLinks links;
    bool links_failed;
    bool is_empty; /* The repository has no commit, so there is no bundle. */
    Strings shallow;
    bool has_start_script;
    const char *branch_commit; /* This is set if the bundle is of the session's own branch. */
    bool branch_gone;          /* That branch cannot be had, so the base will have to do. */
} Fetched;

/* The folder that a sandbox has been moved away from, until it has started elsewhere. */
typedef struct {
    const char *driver;
    const char *id;
    int64_t incarnation;
} FormerFolder;

typedef struct {
    const char *stage;
    PrepareInput input;
    int64_t setbacks;
    int64_t mode_switches;

    const char *provider; /* This and the next come with the driver that it is placed on. */
    bool templates_exist;
    FormerFolder former;

    const char *image; /* The repository names this one. */
    bool on_default;   /* The files start from the head of its default branch. */
    bool template_chosen;
    bool prebuild_unusable;

    int64_t network_revision; /* The last start carried this revision of the policy. */
    bool started;             /* This run has seen the sandbox running under today's policy. */

    Fetched fetched;
    bool from_branch; /* Some checkout has come from the session's branch. */
    bool setup_ran;   /* The next checkout to owe its set-up owes only the tidying after it. */
    int64_t start_at; /* This is the index of the checkout whose start script is next. */
} Prepare;

enum {
    PREPARE_ONE_DONE = STAGE_OWN_ENDS, /* One checkout has been seen to, and others may wait. */
    PREPARE_NONE_LEFT,                 /* No checkout waits for this stage. */
    PREPARE_FELL_BACK,                 /* Something could not be had, and a second best will do. */
    PREPARE_NOT_RUNNING,               /* The sandbox has stopped, or has lost its room. */
    PREPARE_NETWORK_CHANGED,           /* The network policy changed while the sandbox started. */
};

/* start.c gets a sandbox running. */
extern const Stage PLACE_STAGE, FIND_TEMPLATE_STAGE, START_STAGE, SWITCH_MODE_STAGE;
/* Looks for another way to a running sandbox, after a step of any stage has failed. */
StageHandler recover_sandbox;
/* Gives up what is of no use while a step of `job` waits out an outage. */
void take_stall(Flow *flow, Prepare *prepare, const JobType *job);

/* checkouts.c puts the repositories in it. */
extern const Stage SUBMODULE_ACCESS_STAGE, FETCH_STAGE, CHECK_OUT_STAGE, SWITCH_BRANCH_STAGE;
/* Fails the run unless there is a secret for each variable that the repositories need. */
void require_variables(Flow *flow, const Prepare *prepare);

/* pull.c gives it a dev container's image. */
extern const Stage CHOOSE_PULL_STAGE, PULL_STAGE;

/* scripts.c runs their scripts. */
extern const Stage SET_UP_STAGE, TIDY_STAGE, START_SCRIPT_STAGE;
/* Returns how a script ended, or NULL if the failure of its step is not the script's. */
const ExecResult *script_result(Flow *flow, Prepare *prepare, const Input *input);

static inline bool is_pulling(const Template *template) {
    return text_equal(template->pull, PULL_OWED) || text_equal(template->pull, PULL_DISCARDING);
}

static inline bool has_room(const Flow *flow) {
    const char *state = flow->session->sandbox.state;
    return text_equal(state, SANDBOX_STARTING) || text_equal(state, SANDBOX_RUNNING);
}

static inline bool is_absent(const Checkout *checkout) {
    return *checkout->repo && !checkout->present;
}

static inline bool is_inherited(const Checkout *checkout) {
    return *checkout->repo && checkout->inherited;
}

static inline bool owes_setup(const Checkout *checkout) {
    return checkout->setup_owed;
}

/* Whether it owes a set-up now, or will once it has been checked out. */
static inline bool needs_setup(const Flow *flow, const Checkout *checkout) {
    if (!is_absent(checkout)) {
        return checkout->setup_owed;
    }
    bool prebuilt =
        !*checkout->path && text_equal(checkout->setup, flow->session->sandbox.template.setup);
    return *checkout->setup && !prebuilt;
}

/* The checkouts go through each stage in order, so this also finds the one whose step has ended. */
static inline Checkout *first_that(const Flow *flow, bool (*fits)(const Checkout *)) {
    EACH (checkout, flow->session->checkouts) {
        if (fits(checkout)) {
            return checkout;
        }
    }
    return NULL;
}
