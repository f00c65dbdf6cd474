/* Redacting what comes out of a sandbox, where it may have been cut in the middle of a secret. */
#pragma once

#include "common/crypto/scrub.h"
#include "proto/messages/guest.h"

Kept redact_kept(const Scrubber *redactor, Arena *arena, Kept kept);
/* For text whose end has been cut off. */
Slice redact_head(const Scrubber *redactor, Arena *arena, Slice text);
void redact_error(const Scrubber *redactor, Error *err);
