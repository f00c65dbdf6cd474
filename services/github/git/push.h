/*
 * From a sandbox's bundle to a commit on the remote.
 *
 * The bundle is checked in a quarantine repository, and only its tree is used: the commit is made
 * here, from the parent, message and time in the request. So nothing rides along in the sandbox's
 * own history, and a second attempt makes the very same commit.
 */
#pragma once

#include "common/crypto/scrub.h"
#include "common/queue/worker.h"
#include "services/github/git/mirror.h"

bool push_tree(const Mirrors *mirrors, Forges *forges, const PushRequest *request,
               const Scrubber *redactor, Job *job, PushResult *out, Error *err);
/* The patch is made here too, from the commit itself: a sandbox could lie about its own. */
bool propose_tree(const Mirrors *mirrors, Forges *forges, const PushRequest *request,
                  const Scrubber *redactor, Job *job, Proposal *out, Error *err);
