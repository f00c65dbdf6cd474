/* The state of `publish`, and the stages that it takes each checkout through. */
#pragma once

#include "proto/messages/git_jobs.h"
#include "services/scheduler/workflows/publish/verdict.h"

typedef struct {
    const char *task;
    const char *report;
    Changes changes; /* its own copy, since a diff may replace the session's meanwhile */
    bool may_send_back;
    Verdict verdict;
    int64_t time_s;
    int64_t restarts;
    int64_t done; /* checkouts, from the last: so a submodule goes before its parent */
    bool updated; /* anything, since the last turn */
    bool opened;  /* a pull request */
    bool waited;  /* It has waited for a person or an outage, so the sandbox may be asleep. */
    bool waking;  /* The sandbox is being woken so that the turn's checkpoint can be taken. */
    /* Of the checkout at hand. */
    const char *path;
    const char *message;
    bool pull_request_owed;
    const char *proposed; /* the commit that a person has been asked about */
    bool approved;
    const char *template; /* for its pull request, while a model fills that in */
    bool template_sought;
    const char *description; /* This is the template, once it has been filled in. */
} Publish;

/* delivery.c: commit, have it approved, push. */

/* Whether the session's policy and mode let it push. */
bool delivery_pushes(const SessionState *session);
bool delivery_is_owed(const Flow *flow, const Checkout *checkout, const Portion *portion);
/* Issues the next step that is owed. False if none is. */
bool delivery_proceed(Flow *flow, Publish *publish, Checkout *checkout, const Portion *portion);
typedef enum {
    DELIVERY_OTHER, /* the input was not a delivery's, or was a failure that it cannot mend */
    DELIVERY_GOES_ON,
    DELIVERY_WAITS, /* for a person, or has failed the run */
} DeliveryNews;
DeliveryNews delivery_take(Flow *flow, Publish *publish, const Input *input);

/* pull_request.c */

bool pull_request_is_owed(const Flow *flow, const Checkout *checkout, const Portion *portion);
/* Issues the next step towards it: a new one is first described. */
void pull_request_open(Flow *flow, const Publish *publish, Checkout *checkout);
/* Says whether `input` was a part of describing it. No failure of that is the run's. */
bool pull_request_describe(Flow *flow, Publish *publish, const Input *input);
/* Mends one that lacks a link to another, or shows another verdict. Says whether there was one. */
bool pull_request_amend_next(Flow *flow, Publish *publish);
void pull_request_take(Flow *flow, Publish *publish, const PullRequestResult *result);
