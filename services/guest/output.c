#include "services/guest/output.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* More than anyone can read as it scrolls by. The result is not affected. */
#define LIVE_BYTES_PER_SECOND (256 * KIB)

static void send_live(Output *output, Slice bytes) {
    if (deadline_left_ms(output->live_window) == 0) {
        output->live_window = deadline_in(SECOND_MS);
        output->live_bytes = 0;
    }
    Socket *driver = output->guest->driver;
    bool room = driver && socket_backlog(driver) < GUEST_CHUNK_BYTES;
    GuestFrame frame = {
        FRAME_OUTPUT, output->id, .stream = output->stream,
        .data = slice_head(bytes, room ? LIVE_BYTES_PER_SECOND - output->live_bytes : 0)};
    if (frame.data.len) {
        output->live_bytes += frame.data.len;
        output->in_gap = false;
        guest_frame_send(driver, &frame);
    }
    if (frame.data.len < bytes.len && !output->in_gap) {
        output->in_gap = true;
        frame.data = S("");
        guest_send(output->guest, &frame);
    }
}

/* Returns how many bytes it took. */
static size_t take(Output *output) {
    SCOPED(Buf) chunk = {0};
    bool open = socket_receive(output->pipe, &chunk, IGNORE_ERROR);
    truncator_add(&output->truncator, buf_slice(&chunk));
    if (output->live) {
        send_live(output, buf_slice(&chunk));
    }
    /* Closing the pipe ends the writer; the driver then finds the spool shorter than the total. */
    if (output->spool >= 0 &&
        (output->truncator.total_bytes > output->spool_limit_bytes ||
         write(output->spool, buf_text(&chunk), chunk.len) < (ssize_t)chunk.len)) {
        open = false;
    }
    if (!open) {
        socket_close(STEAL(output->pipe));
    }
    return chunk.len;
}

static void on_readable(void *output) {
    take(output);
}

int output_open(Output *output, Error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        fail_errno(err, "cannot make a pipe");
        return -1;
    }
    output->pipe = socket_adopt(ends[0]);
    socket_on_readable(output->pipe, on_readable, output);
    return ends[1];
}

static void discard(void *pipe) {
    SCOPED(Buf) chunk = {0};
    if (!socket_receive(pipe, &chunk, IGNORE_ERROR)) {
        socket_close(pipe);
    }
}

void output_finish(Output *output) {
    int waiting = 0;
    if (output->pipe) {
        ioctl(socket_fd(output->pipe), FIONREAD, &waiting);
    }
    for (size_t taken = 1; waiting > 0 && taken && output->pipe; waiting -= (int)taken) {
        taken = take(output);
    }
    /* Closed, the pipe would kill a background server at its next line of log. */
    Socket *pipe = STEAL(output->pipe);
    if (pipe) {
        socket_on_readable(pipe, discard, pipe);
    }
}

void output_add_lines(Output *output, Slice lines) {
    if (!lines.len) {
        return;
    }
    Kept kept = truncator_kept(&output->truncator);
    Slice end = kept.tail.len ? kept.tail : kept.head;
    EACH (part, SLICES(end.len && !slice_ends_with(end, S("\n")) ? S("\n") : S(""), lines)) {
        truncator_add(&output->truncator, *part);
        if (output->live) {
            send_live(output, *part);
        }
    }
}

void output_free(Output *output) {
    socket_close(output->pipe);
    fd_close(&output->spool);
    truncator_free(&output->truncator);
}
