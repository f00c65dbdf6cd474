/* Undoes a body's Content-Encoding as it arrives, in pieces that stay small however it expands. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

typedef struct Decoder Decoder;

/* Takes gzip, deflate, zstd or none. It fails for any other, without quoting it. */
Decoder *decoder_new(const char *encoding, Error *err);
void decoder_free(Decoder *decoder);
DEFINE_OWNED(Decoder, decoder_free)

/* Replaces `out` with the next piece of `input`. It is empty only once that is used up. */
bool decoder_next(Decoder *decoder, Slice *input, Buf *out, Error *err);
/* Whether the input so far is a whole body. */
bool decoder_is_whole(const Decoder *decoder);
