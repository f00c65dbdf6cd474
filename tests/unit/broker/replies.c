/* The parts that read what a server sends. */
#include "services/driver/broker/decoder.h"
#include "services/driver/broker/frames.h"
#include "tests/unit/support/check.h"

#include <zlib.h>
#include <zstd.h>

#define ROOM_BYTES (64 * KIB)

static Slice compressed(const char *encoding, Slice plain) {
    char *room = arena_alloc(scratch, ROOM_BYTES);
    uLongf len = ROOM_BYTES;
    if (text_equal(encoding, "zstd")) {
        return (Slice){room, ZSTD_compress(room, len, plain.data, plain.len, 1)};
    }
    CHECK(compress((Bytef *)room, &len, (const Bytef *)plain.data, plain.len) == Z_OK);
    /* Without its wrapper, as some servers send it. */
    return text_equal(encoding, "Deflate") ? (Slice){room + 2, len - 6} : (Slice){room, len};
}

TEST(decoder, gives_small_pieces_of_input_that_is_cut_anywhere) {
    Slice plain = slice_of(repeated("0123456789", 200000));
    uint64_t seed = 1;
    EACH (encoding, STRINGS("zstd", "deflate", "Deflate")) {
        OWNED(Decoder) decoder = decoder_new(*encoding, problem);
        SCOPED(Buf) all = {0};
        SCOPED(Buf) piece = {0};
        for (Slice rest = compressed(*encoding, plain); rest.len;) {
            Slice input = slice_head(rest, 1 + pick(&seed, 300));
            rest = slice_skip(rest, input.len);
            do {
                CHECK(decoder_next(decoder, &input, &piece, problem) && piece.len <= ROOM_BYTES);
                buf_add(&all, buf_slice(&piece));
            } while (piece.len);
            CHECK(decoder_is_whole(decoder) == !rest.len);
        }
        CHECK(slice_equal(buf_slice(&all), plain));
        CHECK_FAILS(decoder_next(decoder, &(Slice){"\xff\xff\xff\xff\xff", 5}, &piece, problem),
                    ERR_INVALID, "damaged");
    }
    CHECK_FAILS(decoder_new("gzip,gzip", problem), ERR_INVALID, "cannot be searched");
}

/* Each message as "OPCODE:TEXT;". The frames here are all short. */
static const char *messages_in(Slice frames) {
    SCOPED(Buf) controls = {0};
    SCOPED(Buf) data = {0};
    while (frames.len) {
        unsigned first = (unsigned char)frames.data[0];
        Slice payload = slice_head(slice_skip(frames, 2), (unsigned char)frames.data[1]);
        Buf *out = first & 8 ? &controls : &data;
        if (first & 15) {
            buf_printf(out, "%u:", first & 15);
        }
        buf_printf(out, "%.*s%s", SLICE_ARG(payload), first & 128 ? ";" : "");
        frames = slice_skip(frames, 2 + payload.len);
    }
    return arena_printf(scratch, "%s%s", buf_text(&data), buf_text(&controls));
}

TEST(frames, a_secret_is_found_across_fragments_and_reads) {
    OWNED(Scrubber) scrubber = scrubber_new();
    scrubber_add(scrubber, S("sesame"), "*");
    Slice stream = S("\x01\x05x ses\x89\x06sesame\x80\x7e\x00\x05"
                     "ame y\x82\x00\x81\x03ses");
    for (size_t cut = 0; cut <= stream.len; cut++) {
        SCOPED(Frames) frames = {0};
        SCOPED(Buf) input = {0};
        SCOPED(Buf) out = {0};
        EACH (part, SLICES(slice_head(stream, cut), slice_skip(stream, cut))) {
            buf_add(&input, *part);
            CHECK(frames_scrub(&frames, scrubber, &input, &out, problem));
        }
        CHECK_TEXT(messages_in(buf_slice(&out)), "1:x * y;2:;1:ses;9:*;");
    }
    EACH (unreadable, SLICES(S("\xc1\x01x"), S("\x81\x81maskx"))) {
        SCOPED(Frames) frames = {0};
        SCOPED(Buf) input = {0};
        SCOPED(Buf) out = {0};
        buf_add(&input, *unreadable);
        CHECK_FAILS(frames_scrub(&frames, scrubber, &input, &out, problem), ERR_INVALID, "frame");
    }
}
