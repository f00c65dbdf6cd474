#include "services/snapshot/channel.h"

#include "common/io/file.h"

#include <sys/socket.h>

bool channel_send(const Note *note, Error *err) {
    SCOPED(Buf) bytes = {0};
    note_encode(&bytes, note);
    return fd_write(HELPER_CHANNEL_FD, buf_slice(&bytes), err);
}

static bool receive(char *into, size_t count, Error *err) {
    while (count) {
        ssize_t got = recv(HELPER_CHANNEL_FD, into, count, MSG_WAITALL);
        if (got <= 0) {
            return fail(err, ERR_CLOSED, "the driver has gone");
        }
        into += got;
        count -= (size_t)got;
    }
    return true;
}

const Note *channel_receive(Arena *arena, Error *err) {
    NoteLength length = 0;
    if (!receive((char *)&length, sizeof length, err)) {
        return NULL;
    }
    OWNED(char) bytes = mem_resize(NULL, length);
    return receive(bytes, length, err) ? wire_decode(arena, &WIRE_NOTE, (Slice){bytes, length}, err)
                                       : NULL;
}
