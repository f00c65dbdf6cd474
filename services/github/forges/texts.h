/* What people write on a forge, and what Outboard writes back. */
#pragma once

#include "common/crypto/scrub.h"
#include "services/github/forges/forge.h"

/* Confirms the job before it makes a new comment. */
bool forge_comment(Forges *forges, const Comment *comment, Job *job, CommentResult *out,
                   Error *err);
bool forge_template(Forges *forges, const char *repo, Arena *arena, ForgeText *out, Error *err);
/* Appends the line comments of somebody's latest review, unredacted. */
bool forge_review(Forges *forges, const ReviewLookup *lookup, Arena *arena, Buf *out, Error *err);
bool forge_failures(Forges *forges, const FailuresLookup *lookup, const Scrubber *redactor,
                    Arena *arena, ForgeText *out, Error *err);
