/*
 * Access that rests on a sign-in lasts only while the allow-list admits one of the user's accounts.
 * Each is held against the list again now and then: with what its provider says now, if we have
 * tokens to ask with, and else with what it said last. Only the former extends the admission.
 */
#pragma once

#include "services/gateway/core/context.h"

/* Returns when an admission that is granted now runs out. */
int64_t admission_end(const Settings *settings);

/*
 * Cancels the runs of the users who are disabled or whose access has lapsed. Doing it again and
 * again catches a lapse by time, and a run that was being stored just as its user was disabled.
 */
bool admission_enforce(Context *ctx);

/* Checks the accounts that are due. Call it again after the pause. */
bool admission_check_accounts(Context *ctx);
int64_t admission_pause_ms(const Settings *settings);
