/* Bytes as one zstd frame. Both calls append, and take long enough to belong on a thread. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

/* Working memory that is worth keeping from one frame to the next. A zeroed one is ready. */
typedef struct {
    struct ZSTD_CCtx_s *context;
} Compressor;

void compressor_free(Compressor *compressor);
DEFINE_SCOPED(Compressor, compressor_free)

void compress_frame(Compressor *compressor, Buf *out, Slice bytes);
/* Fails with ERR_INVALID unless the frame is sound and states a size of at most `max_bytes`. */
bool expand_frame(Buf *out, Slice frame, size_t max_bytes, Error *err);
