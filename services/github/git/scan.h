/* Keeps secrets out of what is pushed. */
#pragma once

#include "common/crypto/scrub.h"
#include "services/github/git/git.h"

#define ERR_SECRET_IN_CHANGES "secret_in_changes"

/*
 * Fails, naming the file, if `commit` adds a line or a path that holds one of the redactor's
 * secrets. What `parent` has already is not held against it.
 */
bool scan_commit(const Git *git, const Scrubber *redactor, const char *parent, const char *commit,
                 Error *err);
/* Fails if the file holds one anywhere. */
bool scan_file(const char *path, const Scrubber *redactor, Error *err);
