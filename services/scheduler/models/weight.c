#include "services/scheduler/models/weight.h"

#define IMAGE_TOKENS 1600
#define BLOCK_TOKENS 8

int64_t message_weight(const Message *message) {
    int64_t tokens = 0;
    EACH (block, message->blocks) {
        bool image = text_equal(block->type, BLOCK_PICTURE);
        tokens +=
            BLOCK_TOKENS + (image ? IMAGE_TOKENS : (int64_t)block->text.len / BYTES_PER_TOKEN);
    }
    return tokens;
}

void scale_add(Scale *scale, const Message *message) {
    scale->guessed += message_weight(message);
    /* Some servers cut a long prompt short in silence, and count what is left. */
    if (message->tokens > scale->guessed / 2) {
        scale->correction = message->tokens - scale->guessed;
    }
}

int64_t scale_tokens(const Scale *scale) {
    return scale->guessed + scale->correction;
}
