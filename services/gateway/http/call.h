/* One request to the API, and what every handler needs for reading it. */
#pragma once

#include "common/blob/blob.h"
#include "common/http/server.h"
#include "common/queue/query.h"
#include "services/gateway/auth/providers.h"
#include "services/gateway/auth/revoker.h"
#include "services/gateway/core/site.h"
#include "services/gateway/core/tunnels.h"
#include "services/gateway/http/rate_limits.h"
#include "services/gateway/store/store.h"
#include "services/gateway/watch/hub.h"
#include "services/shared/secrets/keys.h"

#define ID_MAX_BYTES 100

struct Gateway {
    const Settings *settings;
    Keys keys; /* from ENCRYPTION_KEY; none if it is unset */
    PgPool *database;
    Queue *queue;
    BlobStore blobs;
    Hub *hub;
    Slice openapi_json;
    Site site;
    Tunnels *tunnels;
    IdentityProviders providers;
    RateLimiter *users;
    RateLimiter *strangers;
    Revoker *revoker;
    Queries queries;
    size_t transcriptions; /* under way */
    Cond delivery_news;    /* for the dispatcher, as is the next */
    bool deliveries_owed;
    bool webhook_verified; /* One has come with a good signature since this gateway started. */
};

typedef struct {
    Gateway *gateway;
    HttpRequest *http;
    Arena *arena;
    Caller caller;
    const char *id;       /* from the path */
    const char *inner_id; /* its second, if it has two */
    json_t *body;         /* an object, for a POST */
    /* Why the handler failed. Without a status, the error's code picks one. */
    Error err;
    int status;
    const char *field;
} Call;

/* Either responds and returns true, or fills in the failure. */
typedef bool Handler(Call *call);

/* Sets `call->body` from the request's, which has been read. */
bool call_parse_body(Call *call);

/* Blames `call->err` on a field of the body, and returns false. */
bool call_refuse(Call *call, const char *field);
/* The same for a parameter of the query. */
bool call_refuse_query(Call *call, const char *name);

/* A string field of at most `max_bytes`; empty if it is absent or null, unless `required`. */
bool call_text(Call *call, const char *field, bool required, size_t max_bytes, Slice *out);
/* The same, for one that may hold no NUL. */
bool call_string(Call *call, const char *field, bool required, size_t max_bytes, const char **out);

/* A parameter of the query: one line of UTF-8, empty if it is absent. */
bool call_query_text(Call *call, const char *name, size_t max_bytes, const char **out);

/* The field `provider`; empty for any. */
bool call_provider(Call *call, const char **out);

typedef struct {
    int64_t min;
    int64_t max;
} Range;

/* These leave `*out` alone if the value is absent. */
bool call_flag(Call *call, const char *field, bool *out);
bool call_int(Call *call, const char *field, Range range, int64_t *out);
bool call_query_int(Call *call, const char *name, Range range, int64_t *out);
bool call_query_flag(Call *call, const char *name, bool *out);
/* `value.data` is NULL if the parameter or header called `name` is absent. */
bool call_parse_int(Call *call, const char *name, Slice value, Range range, int64_t *out);

/* A list's `cursor` and `limit`. Ask the store for one more than `limit`. */
typedef struct {
    int64_t cursor; /* preset to what stands for the first page */
    int64_t limit;
} Page;
bool call_page(Call *call, Page *out);
/* Steals `items`. `next_cursor` is 0 on the last page. */
void call_respond_page(Call *call, const char *name, json_t *items, int64_t next_cursor);

/*
 * Logs an admin's action whose own statement does not. Call it first: then the log may have an
 * action that failed, but lacks none that was done. Steals `data`.
 */
bool call_audit(Call *call, const char *type, json_t *data);

/* The id for what this call makes: random, or fixed by its Idempotency-Key. */
bool call_creation(Call *call, const char *prefix, Creation *out);
