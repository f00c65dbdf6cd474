#include "services/driver/unpack.h"

#include "common/io/file.h"

static bool run(Visit *visit, const char *action, int input_fd, Error *err) {
    Command command = script_command(visit->arena, "unpack.sh", STRINGS(action));
    command.input_fd = input_fd;
    CommandExit exit;
    return (visit_look(visit, command, &exit, err) && exit_check(&exit, "build_failed", err)) ||
           error_wrap(err, "cannot unpack the archive");
}

/* Doing it over from the start gives the same tree, so it needs no journal. */
static bool unpack(Visit *visit, const void *job_request, void *result, Error *err) {
    const UnpackRequest *request = job_request;
    EACH (part, request->parts) {
        SCOPED(Fd) fd = blob_open(&visit->driver->blobs, *part, NULL, err);
        if (fd < 0 || !run(visit, part == request->parts.items ? "first" : "more", fd, err)) {
            return false;
        }
    }
    return run(visit, "apply", 0, err);
}

bool unpack_layer(Job *job, const void *request, void *result, Error *err) {
    return visit_reading(job, &((const UnpackRequest *)request)->sandbox, unpack, request, result,
                         err);
}
