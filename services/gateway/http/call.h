/* One request to the API: reading its query, and responding. app/fields.h reads its body. */
#pragma once

#include "services/gateway/app/fields.h"

typedef struct {
    HttpRequest *http;
    Context *ctx;
    /* These are the context's own, for short. */
    Gateway *gateway;
    Db db;
    Arena *arena;
    Caller *caller;
    Error *err;

    const char *id;       /* This is the path's first id. */
    const char *inner_id; /* This is its second, if it has two. */
    Fields body;
    ListPage page; /* It is set by query_page. */
    Creation made; /* It is set if the route's row says that it makes something. */
    int status;    /* If a failure has none, its cause or its code picks one. */
} Call;

/* Either responds and returns true, or fills in the failure. */
typedef bool Handler(Call *call);

/* Begins `*context` as a stranger's. */
Call call_begin(Gateway *gateway, HttpRequest *request, Context *ctx);
/* Returns the status that a failure was given or that its cause calls for, or else 0. */
int call_failure_status(const Call *call);
#define fail_status(call, http_status, code, ...) \
    ((call)->status = (http_status), fail((call)->err, (code), __VA_ARGS__))

const char *call_header(const Call *call, const char *name);
/* Sets `call->body` from the request's body, which has been read. */
bool call_parse_body(Call *call);
/* Checks the length that a body is said to have, or has come to. */
bool call_check_size(Call *call, uint64_t size, int64_t max_bytes);
/* Reads the next piece of a body that is streamed, and adds its length to `*size`. */
bool call_read_piece(Call *call, int64_t max_bytes, uint64_t *size);

/* Puts the error down to a parameter of the query or to a header, and returns false. */
bool blame_query(Call *call, const char *name);
#define refuse_query(call, name, ...) \
    (error_set((call)->err, ERR_INVALID, false, __VA_ARGS__), blame_query((call), (name)))
/* Reads one line of UTF-8, which is empty if it is absent. */
bool query_text(Call *call, const char *name, size_t max_bytes, const char **out);
/* These leave `*out` alone if the value is absent. */
bool query_int(Call *call, const char *name, Range range, int64_t *out);
bool query_flag(Call *call, const char *name, bool *out);
bool header_int(Call *call, const char *name, Range range, int64_t *out);
#define OLDEST_FIRST 0
#define NEWEST_FIRST INT64_MAX
/* Reads `cursor` and `limit` into `call->page`. One of the above stands for the first page. */
bool query_page(Call *call, int64_t first_cursor);

/* Sets `call->made`, whose id is random or else fixed by its Idempotency-Key. */
bool call_creation(Call *call, const char *prefix);
/* Makes a token for that, which is the same again for a repeat with the same key. */
const char *call_secret(Call *call, const char *prefix);
/*
 * Logs an admin's action whose own statement does not, and steals `data`. Call it first: then the
 * log may have an action that failed, but lacks none that was done.
 */
bool call_audit(Call *call, const char *type, json_t *data);

/* These steal the JSON. If that is NULL, they return false and do not respond. */
bool respond_json(Call *call, int status, json_t *body);
bool respond_list(Call *call, const char *name, json_t *items);

/* These return true. `session` may be NULL. */
bool respond_accepted(Call *call, const char *session);
bool respond_deleted(Call *call, const char *field, const char *id);
/* This one is for a deletion that has taken access from somebody. */
bool respond_withdrawn(Call *call, const char *id);
bool respond_redirect(Call *call, const char *location);
