/*
 * The bundles in which commits go to a checkout. A new checkout gets a chain of them, whose links
 * other checkouts of the repository have had too, so that a new commit adds only what it changed.
 */
#pragma once

#include "proto/messages/git_jobs.h"
#include "services/github/git/mirror.h"

/* Sets the `bundle`, `links` and `shallow` of a result that has its base and its commits. */
bool bundle_make(const Mirrors *mirrors, const Git *git, const FetchRequest *request,
                 const char *default_branch, FetchResult *result, Error *err);
/* Keeps the blobs of an earlier result from collection. False if any is gone. */
bool bundle_renew(const Mirrors *mirrors, const FetchResult *result);
