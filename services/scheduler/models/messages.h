/* What is done to messages whatever their model: keeping secrets out of them, and sizing them. */
#pragma once

#include "common/crypto/scrub.h"
#include "proto/messages/model_jobs.h"

/* Changes it in place. A signature over anything that has changed is no longer sent. */
void message_redact(const Scrubber *redactor, Arena *arena, Message *message);
/* Does the same for a new reply. A call that this would alter gets a fault, and is not run. */
void reply_redact(const Scrubber *redactor, Arena *arena, Message *reply);

/* Guessing how much of a model's window a conversation takes, without its tokenizer. */

/* Code and logs have fewer than prose, and it is safer to guess too many tokens. */
#define BYTES_PER_TOKEN 3
#define SCHEMA_BYTES_PER_TOKEN 4

int64_t message_tokens(const Message *message);

/* A running guess. A provider's own count replaces it, unless that is too low to be believed. */
typedef struct {
    int64_t guessed;
    int64_t correction;
} TokenEstimate;

void estimate_add(TokenEstimate *estimate, const Message *message);
int64_t estimate_tokens(const TokenEstimate *estimate);
