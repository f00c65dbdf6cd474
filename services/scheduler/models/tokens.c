#include "services/scheduler/models/tokens.h"

#define PICTURE_TOKENS 1600
#define BLOCK_TOKENS 8

int64_t message_tokens(const Message *message) {
    int64_t tokens = 0;
    EACH (block, message->blocks) {
        bool image = text_equal(block->type, BLOCK_PICTURE);
        tokens +=
            BLOCK_TOKENS + (image ? PICTURE_TOKENS : (int64_t)block->text.len / BYTES_PER_TOKEN);
    }
    return tokens;
}

void estimate_add(TokenEstimate *estimate, const Message *message) {
    estimate->guessed += message_tokens(message);
    /* Some servers cut a long prompt short in silence, and count what is left. */
    if (message->tokens > estimate->guessed / 2) {
        estimate->correction = message->tokens - estimate->guessed;
    }
}

int64_t estimate_tokens(const TokenEstimate *estimate) {
    return estimate->guessed + estimate->correction;
}
