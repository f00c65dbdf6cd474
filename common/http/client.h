/* HTTP calls through libcurl, on the loop, with connections kept between calls. */
#pragma once

#include "common/base/json.h"
#include "common/http/headers.h"

#define HTTP_REPLY_MAX_BYTES (16 * MIB)
/* The hosts that bypass a proxy when no_proxy is not set. */
#define NEVER_PROXIED "localhost,127.0.0.1,::1"

typedef struct HttpClient HttpClient;

/* Takes a piece of a body. It runs off any fiber, so it cannot wait. False ends the call. */
typedef bool HttpSink(void *arg, Slice bytes, Error *err);

/* A body that goes from or to a file, a piece at a time. */
typedef struct {
    int fd;
    int64_t size; /* to send from its start, or the most to receive */
} HttpFile;

/* For AWS Signature Version 4. */
typedef struct {
    const char *scope; /* aws:amz:REGION:SERVICE */
    const char *key_id;
    const char *secret;
} HttpSigner;

typedef struct {
    const char *method; /* NULL for GET */
    const char *url;
    Strings headers; /* each "Name: value" */
    Slice body;
    int64_t timeout_ms; /* for the whole call */
    int64_t silence_ms; /* the longest time without a byte; 0 for no limit of its own */
    HttpSink *sink;     /* if set, gets the body of a 2xx reply as it arrives */
    void *sink_arg;
    const HttpFile *upload;   /* if set, sent in place of `body` */
    const HttpFile *download; /* if set, gets the body of a 2xx reply; not with `upload` */
    const HttpSigner *signer; /* may be NULL */
    /* For a URL that a user has chosen: common/http/guard.h then says where it may lead. */
    const struct NetGuard *guard;
    bool direct; /* never through a proxy */
    /* Takes a new connection, since libcurl sends a request again if a kept one breaks. */
    bool once;
    /* What holds `body`, if it may be freed once that has been sent and the reply has begun. */
    Buf *spent;
    /* Once the sink has set this, it has all that it needs, and the server must soon be done. */
    const bool *sated;
} HttpCall;

/* Zero it before the call. */
typedef struct {
    int status;
    HttpHeaders headers;
    Buf body; /* unless it went to the sink or a file */
    Arena arena;
} HttpReply;

void http_reply_free(HttpReply *reply);
DEFINE_SCOPED(HttpReply, http_reply_free)
bool http_reply_ok(const HttpReply *reply);
/* The wait that a Retry-After header asks for, in seconds or as a date; else 0. */
int64_t http_retry_after_ms(const HttpReply *reply);

HttpClient *http_client_new(void);
/* No call may be under way. */
void http_client_free(HttpClient *client);
DEFINE_OWNED(HttpClient, http_client_free)

/* True if a whole reply came, whatever its status. Redirects are not followed. */
bool http_call(HttpClient *client, const HttpCall *call, HttpReply *reply, Error *err);

/* `url` without a user name and password, for messages. */
const char *url_without_login(const char *url, Arena *arena);
