#include "common/wire/compress.h"

#include <zstd.h>

/* Somebody is usually waiting. */
#define LEVEL 1

void compressor_free(Compressor *compressor) {
    ZSTD_freeCCtx(STEAL(compressor->context));
}

void compress_frame(Compressor *compressor, Buf *out, Slice bytes) {
    if (!compressor->context) {
        compressor->context = ZSTD_createCCtx();
    }
    size_t bound = ZSTD_compressBound(bytes.len);
    char *room = buf_reserve(out, bound);
    REQUIRE(compressor->context && room);
    size_t len = ZSTD_compressCCtx(compressor->context, room, bound, bytes.data, bytes.len, LEVEL);
    REQUIRE(!ZSTD_isError(len));
    buf_advance(out, len);
}

bool expand_frame(Buf *out, Slice frame, size_t max_bytes, Error *err) {
    /* Its two ways of saying that it cannot tell are both huge. */
    unsigned long long stated = ZSTD_getFrameContentSize(frame.data, frame.len);
    char *room = stated <= max_bytes ? buf_reserve(out, stated) : NULL;
    if (!room) {
        return fail(err, ERR_INVALID, "is not a zstd frame of up to %zu bytes", max_bytes);
    }
    size_t len = ZSTD_decompress(room, stated, frame.data, frame.len);
    buf_advance(out, ZSTD_isError(len) ? 0 : len);
    return !ZSTD_isError(len) || fail(err, ERR_INVALID, "%s", ZSTD_getErrorName(len));
}
