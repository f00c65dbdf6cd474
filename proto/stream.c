#include "proto/stream.h"

#define FRAME_DATA_BYTES (64 * KIB)

static const WireField REQUEST_FIELDS[] = {
    FIELD(StreamRequest, kind, .required = true),
    FIELD(StreamRequest, port),
    FIELD(StreamRequest, argv),
    FIELD(StreamRequest, rows),
    FIELD(StreamRequest, columns),
    FIELD(StreamRequest, session),
    FIELD(StreamRequest, sandbox),
    FIELD(StreamRequest, incarnation),
    FIELD(StreamRequest, ports),
    FIELD(StreamRequest, attended),
    FIELD(StreamRequest, host),
};
const WireType WIRE_STREAM_REQUEST = WIRE_TYPE(StreamRequest, REQUEST_FIELDS);

bool stream_write(Socket *stream, GuestFrame frame, Slice bytes, Deadline deadline, Error *err) {
    for (; bytes.len; bytes = slice_skip(bytes, FRAME_DATA_BYTES)) {
        frame.data = slice_head(bytes, FRAME_DATA_BYTES);
        guest_frame_send(stream, &frame);
    }
    return socket_flush(stream, deadline, err);
}
