#include "proto/messages/stream.h"

#define FRAME_DATA_BYTES (64 * KIB)

static const WireField REQUEST_FIELDS[] = {
    FIELD("kind", StreamRequest, kind, .required = true),
    FIELD("port", StreamRequest, port),
    FIELD("argv", StreamRequest, argv),
    FIELD("rows", StreamRequest, rows),
    FIELD("columns", StreamRequest, columns),
    FIELD("session", StreamRequest, session),
    FIELD("sandbox", StreamRequest, sandbox),
    FIELD("incarnation", StreamRequest, incarnation),
    FIELD("ports", StreamRequest, ports),
    FIELD("attended", StreamRequest, attended),
    FIELD("host", StreamRequest, host),
};
const WireType WIRE_STREAM_REQUEST = WIRE_TYPE(StreamRequest, REQUEST_FIELDS);

bool stream_write(Socket *stream, GuestFrame frame, Slice bytes, Deadline deadline, Error *err) {
    for (; bytes.len; bytes = slice_skip(bytes, FRAME_DATA_BYTES)) {
        frame.data = slice_head(bytes, FRAME_DATA_BYTES);
        guest_frame_send(stream, &frame);
    }
    return socket_flush(stream, deadline, err);
}
