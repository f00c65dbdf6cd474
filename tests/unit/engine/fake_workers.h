/* Workers for every job of the real workflows. A result depends on its step, not on the time. */
#pragma once

#include "tests/unit/engine/workers.h"

#define FAKE_COMMIT "0123456789012345678901234567890123456789"

/* What the workers find. With none of these set, the repository is plain and all goes well. */
typedef struct {
    bool submodule;
    bool scripts; /* The repository has a set-up script and a start script. */
    bool image;
    bool pull_request_template;
    bool check_fails;
    /* An earlier session was told something on this topic, which no longer holds. */
    const char *recalled_topic;
} FakeProject;
extern FakeProject fake_project;

#define FAKE_CHECK "make check"

/*
 * The model first runs a command and starts two explorers, then runs another, and then stops. An
 * explorer searches once. Fails the test on a request that a real worker could not decode.
 */
Outcome fake_outcome(const World *world, const Envelope *job);
