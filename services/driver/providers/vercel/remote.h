/* One program that the API runs in a session, followed as NDJSON through breaks in the stream. */
#pragma once

#include "common/io/fiber.h"
#include "services/driver/providers/vercel/api.h"

typedef struct Remote Remote;
struct Remote {
    const Api *api;
    const char *session;
    json_t *request; /* owned: the body that starts it, which must be safe to run twice */
    /* These may be NULL, and must not wait. After a break, lines may come again or be missed. */
    void (*on_line)(Remote *remote, Slice line);
    void (*on_named)(Remote *remote);
    void *arg;

    Buf id; /* Vercel's; set it to attach to a program in place of starting one */
    bool may_have_run;
    bool exited;
    int64_t exit_code;
    Buf complaint; /* the start of its standard error */

    Buf record; /* the unfinished line of NDJSON */
    Buf line;   /* and that of its standard output */
};

void remote_free(Remote *remote);
DEFINE_SCOPED(Remote, remote_free)

json_t *remote_request(const char *program, Strings args, bool sudo);

/*
 * Waits for it to exit. Once it may have run, no outage ends that before the deadline. Fails with
 * ERR_CLOSED if the session has stopped.
 */
bool remote_follow(Remote *remote, Deadline deadline, Error *err);
/* True if it exited with 0. Otherwise fails with ERR_VERCEL, quoting its standard error. */
bool remote_check(const Remote *remote, Error *err);
/* The path of one of its routes. */
const char *remote_path(const Remote *remote, const char *rest, Arena *arena);
