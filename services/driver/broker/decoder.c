#include "services/driver/broker/decoder.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define PIECE_BYTES (64 * KIB)
#define ZSTD_WINDOW_LOG 23 /* HTTP allows no more. */
#define GZIP_OR_ZLIB (MAX_WBITS + 32)

struct Decoder {
    enum {
        CODING_NONE,
        CODING_GZIP,
        CODING_DEFLATE,
        CODING_ZSTD,
    } coding;
    z_stream zlib;
    bool zlib_ready;
    ZSTD_DCtx *zstd;
    bool midway;
};

Decoder *decoder_new(const char *encoding, Error *err) {
    OWNED(Decoder) decoder = NEW(Decoder);
    Slice name = slice_of(encoding);
    if (slice_is_any_case(name, "gzip") || slice_is_any_case(name, "x-gzip")) {
        decoder->coding = CODING_GZIP;
    } else if (slice_is_any_case(name, "deflate")) {
        decoder->coding = CODING_DEFLATE;
    } else if (slice_is_any_case(name, "zstd")) {
        decoder->coding = CODING_ZSTD;
        decoder->zstd = ZSTD_createDCtx();
        ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG);
    } else if (name.len && !slice_is_any_case(name, "identity")) {
        fail(err, ERR_INVALID, "the reply has an encoding that cannot be searched for secrets");
        return NULL;
    }
    return STEAL(decoder);
}

void decoder_free(Decoder *decoder) {
    if (decoder->zlib_ready) {
        inflateEnd(&decoder->zlib);
    }
    ZSTD_freeDCtx(decoder->zstd);
    free(decoder);
}

static bool step_zlib(Decoder *decoder, Slice *input, Buf *out) {
    z_stream *zlib = &decoder->zlib;
    if (!decoder->zlib_ready) {
        /* Some servers leave the zlib wrapper off what they call deflate. */
        bool bare = decoder->coding == CODING_DEFLATE && (*input->data & 0x0f) != Z_DEFLATED;
        REQUIRE(inflateInit2(zlib, bare ? -MAX_WBITS : GZIP_OR_ZLIB) == Z_OK);
        decoder->zlib_ready = true;
    }
    zlib->next_in = (const Bytef *)input->data;
    zlib->avail_in = (uInt)input->len;
    zlib->next_out = (Bytef *)buf_reserve(out, PIECE_BYTES);
    zlib->avail_out = PIECE_BYTES;
    int status = inflate(zlib, Z_SYNC_FLUSH);
    *input = slice_tail(*input, zlib->avail_in);
    buf_advance(out, PIECE_BYTES - zlib->avail_out);
    decoder->midway = status != Z_STREAM_END;
    return status == Z_OK || (status == Z_BUF_ERROR && !input->len) ||
           (status == Z_STREAM_END && inflateReset(zlib) == Z_OK);
}

static bool step_zstd(Decoder *decoder, Slice *input, Buf *out) {
    ZSTD_inBuffer from = {input->data, input->len};
    ZSTD_outBuffer to = {buf_reserve(out, PIECE_BYTES), PIECE_BYTES};
    size_t status = ZSTD_decompressStream(decoder->zstd, &to, &from);
    *input = slice_skip(*input, from.pos);
    buf_advance(out, to.pos);
    decoder->midway = status != 0;
    return !ZSTD_isError(status);
}

bool decoder_next(Decoder *decoder, Slice *input, Buf *out, Error *err) {
    buf_clear(out);
    if (decoder->coding == CODING_NONE) {
        buf_add(out, *input);
        *input = S("");
        return true;
    }
    /* Midway, there may be output left over from input that has been taken already. */
    for (bool more = input->len || decoder->midway; more; more = input->len && !out->len) {
        if (!(decoder->zstd ? step_zstd(decoder, input, out) : step_zlib(decoder, input, out))) {
            return fail(err, ERR_INVALID, "the reply's compression is damaged");
        }
    }
    return true;
}

bool decoder_is_whole(const Decoder *decoder) {
    return !decoder->midway;
}
