/* Keeps secrets out of what a model is sent, and of what it says. */
#pragma once

#include "common/crypto/scrub.h"
#include "proto/model_jobs.h"

/* Changes the blocks in place. Reasoning that changes loses its signature, which would not fit. */
void message_redact(const Scrubber *redactor, Arena *arena, const Message *message);
