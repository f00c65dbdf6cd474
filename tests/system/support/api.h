/* A client of the stack's HTTP API. All that it returns lives until the test ends. */
#pragma once

#include "tests/system/support/stack.h"

typedef struct {
    int status; /* 0 if nothing answered */
    const char *headers;
    Slice body;
    json_t *json; /* NULL unless the body is JSON */
} Response;

/* To any URL on loopback. `body` may be NULL. */
Response request(const char *method, const char *url, Strings headers, const char *body);
/* To the stack, with the admin key. */
Response api(const char *method, const char *path, const char *body);
Response api_with(const char *method, const char *path, Strings headers, const char *body);
/* A GET that must answer 200, tried again while the gateway or its database is away. */
json_t *api_get(const char *path);

/* These return an id. `body` is JSON text. */
const char *session_new(const char *body);
const char *message_send(const char *session, const char *text);
const char *exec_start(const char *session, const char *command);
/* POSTs to one of the session's other routes that start a run. */
const char *session_do(const char *session, const char *action, const char *body);
void run_cancel(const char *run);

const char *sandbox_state(const char *session);
/* Where its sandbox last started. */
const char *driver_of(const char *session);

/* Waits for the run to finish, and returns it. */
json_t *run_wait(const char *run);
/* The same, for one that must succeed. Returns its result. */
json_t *run_result(const char *run);
/* Runs a command that must exit with 0. Returns its trimmed stdout. */
const char *exec_ok(const char *session, const char *command);

/* The durable events of one type, or all if `type` is NULL. */
json_t *events_of(const char *session, const char *type);

/* A session's event stream. */
typedef struct EventStream EventStream;

/* Sends Last-Event-ID unless `last_id` is 0. */
EventStream *stream_open(const char *session, int64_t last_id);
/* At any path, with a key unless `token` is NULL. */
EventStream *stream_open_at(const char *path, const char *token);
/* Reads on until the gateway closes it, which it must. */
void stream_await_end(EventStream *stream);
/* The next event or delta. Its SSE id and name must agree with its JSON. */
json_t *stream_next(EventStream *stream);
/* The same, but NULL if the gateway has closed it. */
json_t *stream_try_next(EventStream *stream);
json_t *stream_until(EventStream *stream, const char *type);
void stream_close(EventStream *stream);
