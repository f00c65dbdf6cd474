#include "services/driver/broker/pipe.h"

typedef struct {
    PipeEnd from;
    Socket *to;
} Pump;

static void pump(void *arg) {
    const Pump *self = arg;
    const PipeEnd *from = &self->from;
    SCOPED(Buf) filtered = {0};
    Buf *out = from->filter ? &filtered : from->input;
    do {
        if ((from->filter && !from->filter(from->arg, from->input, out)) ||
            !socket_write(self->to, buf_slice(out), NO_DEADLINE, IGNORE_ERROR)) {
            return;
        }
        buf_free(out);
    } while (socket_read(from->socket, from->input, NO_DEADLINE, IGNORE_ERROR));
}

void pipe_join(PipeEnd one, PipeEnd other) {
    FiberGroup pumps = {0};
    Pump there = {one, other.socket};
    Pump back = {other, one.socket};
    group_spawn(&pumps, pump, &there);
    group_spawn(&pumps, pump, &back);
    cond_wait(&pumps.changed, NO_DEADLINE, IGNORE_ERROR);
    group_stop(&pumps);
}
