/*
 * From a sandbox's bundle to commits on the remote.
 *
 * The bundle is checked in a quarantine repository, where its commits are made anew (range.h). A
 * push never takes somebody else's commit off the branch, and a second attempt makes the very same
 * commits.
 */
#pragma once

#include "common/crypto/scrub.h"
#include "common/queue/worker.h"
#include "services/github/git/mirror.h"

bool push_commits(Mirrors *mirrors, Forges *forges, const PushRequest *request,
                  const Scrubber *redactor, Job *job, PushResult *out, Error *err);
/* The patch is made here too, from the commits themselves: a sandbox could lie about its own. */
bool propose_commits(Mirrors *mirrors, Forges *forges, const PushRequest *request,
                     const Scrubber *redactor, Job *job, Proposal *out, Error *err);
