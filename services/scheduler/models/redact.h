/* Keeps secrets out of what a model is sent, and of what it says. */
#pragma once

#include "common/crypto/scrub.h"
#include "proto/messages/model_jobs.h"

/* Changes it in place. A signature over anything that has changed is no longer sent. */
void message_redact(const Scrubber *redactor, Arena *arena, Message *message);
/* The same for a new reply. A call that this would alter is given a fault, so that it is not run.
 */
void reply_redact(const Scrubber *redactor, Arena *arena, Message *reply);
