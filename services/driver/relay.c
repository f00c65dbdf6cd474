#include "services/driver/relay.h"

#include "common/crypto/hash.h"
#include "common/io/file.h"
#include "common/io/net.h"

#include <fcntl.h>
#include <unistd.h>

#define STALL_MS (2 * MINUTE_MS)
/* A script adds a little to the largest file. */
#define RELAYED_MAX_BYTES (TRANSFER_MAX_BYTES + KIB)

static const bool ALWAYS = true;

static bool gather_input(Socket *stream, int file, Error *err) {
    SCOPED(Buf) input = {0};
    for (size_t total = 0; total <= RELAYED_MAX_BYTES;) {
        SCOPED(Arena) arena = {0};
        const GuestFrame *frame =
            guest_frame_read(stream, &input, &arena, deadline_in(STALL_MS), err);
        if (!frame || !fd_write(file, frame->data, err)) {
            return false;
        }
        if (text_equal(frame->kind, FRAME_END)) {
            return lseek(file, 0, SEEK_SET) == 0 || fail_errno(err, "cannot rewind an upload");
        }
        total += frame->data.len;
    }
    return fail(err, ERR_TOO_LARGE, "the input is over %ld bytes", TRANSFER_MAX_BYTES);
}

static bool send_output(void *stream, Slice bytes, Error *err) {
    return stream_write(stream, (GuestFrame){FRAME_OUTPUT, .stream = STDOUT_FILENO}, bytes,
                        deadline_in(STALL_MS), err);
}

bool relay_through_run(Sandbox *sandbox, Command command, MuxStream *stream, Error *err) {
    SCOPED(Arena) arena = {0};
    const Provider *provider = sandbox->fleet->provider;
    command.id = id_make(&arena, "relay", random_digest());
    const char *path = path_join(&arena, sandbox->fleet->folder, command.id);
    SCOPED(Fd) file = file_open(path, O_RDWR | O_CREAT | O_EXCL, 0600, err);
    Socket *far_end = NULL;
    OWNED(Socket) socket = file >= 0 && path_remove(path, err) ? socket_pair(&far_end, err) : NULL;
    if (!socket) {
        return false;
    }
    mux_accept(stream, far_end, S(""));
    command.input_fd = file;
    command.spec.spool_bytes = RELAYED_MAX_BYTES;
    command.sink = send_output;
    command.sink_arg = socket;
    command.kill_on_cancel = &ALWAYS;
    CommandExit exit;
    if (gather_input(socket, file, err) &&
        provider->run(sandbox->machine, &command, &arena, &exit, err)) {
        guest_frame_send(
            socket, &(GuestFrame){FRAME_OUTPUT, .stream = STDERR_FILENO, .data = exit.err.head});
        guest_frame_send(socket, &(GuestFrame){FRAME_EXIT, .exit = {exit.code, exit.ending}});
    } else {
        guest_frame_send(socket, &(GuestFrame){FRAME_FAILED, .data = slice_of(err->message)});
    }
    provider->release(sandbox->machine, command.id);
    socket_flush(socket, deadline_in(STALL_MS), IGNORE_ERROR);
    return true;
}
