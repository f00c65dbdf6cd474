#include "services/driver/broker/frames.h"

#define BIT_FINAL 0x80
#define BITS_RESERVED 0x70
#define BIT_CONTROL 0x08
#define BITS_OPCODE 0x0f
#define BIT_MASKED 0x80
#define SHORT_MAX_BYTES 125
#define LENGTH_IN_2 126
#define LENGTH_IN_8 127

typedef struct {
    unsigned char first;
    uint64_t payload_bytes;
    size_t len;
} FrameHeader;

void frames_free(Frames *frames) {
    buf_free(&frames->held);
}

static size_t length_bytes(unsigned code) {
    return code == LENGTH_IN_8 ? 8 : code == LENGTH_IN_2 ? 2 : 0;
}

/* Returns false if the header is not all there. */
static bool read_header(Slice input, FrameHeader *out) {
    const unsigned char *bytes = (const unsigned char *)input.data;
    if (input.len < 2 || input.len < 2 + length_bytes(bytes[1])) {
        return false;
    }
    size_t extra = length_bytes(bytes[1]);
    *out = (FrameHeader){bytes[0], extra ? 0 : bytes[1], 2 + extra};
    for (size_t i = 0; i < extra; i++) {
        out->payload_bytes = out->payload_bytes << 8 | bytes[2 + i];
    }
    return true;
}

static void write_frame(Buf *out, unsigned first, Slice payload) {
    unsigned code = payload.len > UINT16_MAX        ? LENGTH_IN_8
                    : payload.len > SHORT_MAX_BYTES ? LENGTH_IN_2
                                                    : (unsigned)payload.len;
    buf_add_byte(out, (char)first);
    buf_add_byte(out, (char)code);
    for (size_t i = length_bytes(code); i-- > 0;) {
        buf_add_byte(out, (char)((uint64_t)payload.len >> 8 * i));
    }
    buf_add(out, payload);
}

static void pass_data(Frames *frames, const Scrubber *scrubber, Slice *input, Buf *out) {
    Slice piece = slice_head(*input, frames->left_bytes);
    *input = slice_skip(*input, piece.len);
    frames->left_bytes -= piece.len;
    SCOPED(Buf) clean = {0};
    scrub_piece(scrubber, &frames->held, &clean, piece);
    bool last = frames->ends_message && !frames->left_bytes;
    if (last) {
        scrub_end(scrubber, &frames->held, &clean);
    }
    if (last || clean.len) {
        write_frame(out, frames->opcode | (last ? BIT_FINAL : 0U), buf_slice(&clean));
        frames->opcode = 0;
    }
}

bool frames_scrub(Frames *frames, const Scrubber *scrubber, Buf *input, Buf *out, Error *err) {
    SCOPED(Arena) arena = {0};
    Slice rest = buf_slice(input);
    if (frames->left_bytes) {
        pass_data(frames, scrubber, &rest, out);
    }
    for (FrameHeader header; read_header(rest, &header);) {
        bool control = header.first & BIT_CONTROL;
        if (header.first & BITS_RESERVED || rest.data[1] & BIT_MASKED ||
            (control && header.payload_bytes > SHORT_MAX_BYTES)) {
            return fail(err, ERR_INVALID, "a WebSocket frame cannot be searched for secrets");
        }
        if (control && rest.len < header.len + header.payload_bytes) {
            break;
        }
        rest = slice_skip(rest, header.len);
        if (control) {
            Slice clean = scrub(scrubber, &arena, slice_head(rest, header.payload_bytes));
            write_frame(out, header.first, slice_head(clean, SHORT_MAX_BYTES));
            rest = slice_skip(rest, header.payload_bytes);
        } else {
            frames->opcode |= header.first & BITS_OPCODE;
            frames->ends_message = header.first & BIT_FINAL;
            frames->left_bytes = header.payload_bytes;
            pass_data(frames, scrubber, &rest, out);
        }
    }
    buf_consume(input, input->len - rest.len);
    return true;
}
