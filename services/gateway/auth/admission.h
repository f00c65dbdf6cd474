/*
 * Access that rests on a sign-in lasts only while the allow-list admits one of the user's accounts.
 * Each is held against the list again now and then: with what its provider says now, if we have
 * tokens to ask with, and else with what it said last. Only the former extends the admission.
 */
#pragma once

#include "services/gateway/core/context.h"

/* When an admission that is granted now runs out. */
int64_t admission_end(const Settings *settings);

/* Cancels the runs of the users who are disabled or whose access has lapsed. */
void admission_enforce(Context *ctx);

/* These are FiberMains, which take the Gateway. */
void admission_check_accounts(void *arg);
void admission_watch_runs(void *arg);
