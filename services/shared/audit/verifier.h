/*
 * Checks the lines of an export, in memory that does not grow with them. The database is checked
 * by exporting it into one of these. Of each log, the first fault is reported.
 */
#pragma once

#include "services/shared/audit/format.h"
#include "services/shared/secrets/keys.h"

#define AUDIT_FAULTS_SHOWN_MAX 100

typedef struct Verifier Verifier;

/* `keys` are ENCRYPTION_KEY's. */
Verifier *verifier_new(Keys keys);
void verifier_free(Verifier *verifier);
DEFINE_OWNED(Verifier, verifier_free)

/* An AuditLine for a Verifier. It fails only on what is no export that this release can read. */
bool verifier_take(void *arg, Slice line, Error *err);
/* Returns {ok, logs, events, fault_count, faults: [{log, seq, problem, message}]}. */
json_t *verifier_finish(Verifier *verifier);

/* Makes one of those `faults`. */
json_t *audit_fault(const char *log, int64_t seq, const char *problem, const char *message);
