#include "common/http/client.h"

#include "common/http/guard.h"
#include "common/http/spool.h"

#include <string.h>
#include <uv.h>

#define LARGE_BODY_BYTES (2 * MIB)
#define CONNECT_TIMEOUT_MS (15 * SECOND_MS)
#define LINGER_MS 500L
#define REPLY_HEADERS_MAX 256

struct HttpClient {
    CURLM *multi;
    uv_timer_t timer;
};

typedef struct {
    uv_poll_t poll;
    HttpClient *client;
    curl_socket_t fd;
} SocketWatch;

typedef struct {
    const HttpCall *call;
    HttpReply *reply;
    Error *err;
    CURL *easy;
    bool refused; /* We refused the reply, and `err` says why. */
    bool done;
    CURLcode result;
    Cond changed; /* The transfer is done, or waits for the disk. */
    Spool spool;
    int64_t last_byte_ms;
    char detail[CURL_ERROR_SIZE];
} Transfer;

typedef struct curl_slist HeaderList;
DEFINE_OWNED(HeaderList, curl_slist_free_all)
DEFINE_OWNED(CURL, curl_easy_cleanup)

static void drive(HttpClient *client, curl_socket_t fd, int events) {
    int count = 0;
    curl_multi_socket_action(client->multi, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        Transfer *transfer = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        transfer->result = message->data.result;
        transfer->done = true;
        cond_wake_all(&transfer->changed);
    }
}

static void on_timer(uv_timer_t *timer) {
    drive(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static void on_poll(uv_poll_t *poll, int status, int events) {
    SocketWatch *watch = poll->data;
    int ready = (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0);
    drive(watch->client, watch->fd, status < 0 ? CURL_CSELECT_ERR : ready);
}

static void free_owner(uv_handle_t *handle) {
    free(handle->data);
}

static int set_timer(CURLM *multi, long ms, void *arg) {
    HttpClient *client = arg;
    return ms < 0 ? uv_timer_stop(&client->timer)
                  : uv_timer_start(&client->timer, on_timer, (uint64_t)ms, 0);
}

static int set_watch(CURL *easy, curl_socket_t fd, int what, void *arg, void *assigned) {
    HttpClient *client = arg;
    SocketWatch *watch = assigned;
    if (what == CURL_POLL_REMOVE) {
        if (watch) {
            uv_close((uv_handle_t *)&watch->poll, free_owner);
        }
        return 0;
    }
    if (!watch) {
        watch = NEW(SocketWatch);
        *watch = (SocketWatch){.poll.data = watch, .client = client, .fd = fd};
        REQUIRE(uv_poll_init_socket(uv_default_loop(), &watch->poll, fd) == 0);
        curl_multi_assign(client->multi, fd, watch);
    }
    int events = (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0);
    return uv_poll_start(&watch->poll, events, on_poll);
}

HttpClient *http_client_new(void) {
    REQUIRE(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    HttpClient *client = NEW(HttpClient);
    client->multi = curl_multi_init();
    uv_timer_init(uv_default_loop(), &client->timer);
    client->timer.data = client;
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, set_watch);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
    return client;
}

void http_client_free(HttpClient *client) {
    if (client) {
        curl_multi_cleanup(client->multi);
        curl_global_cleanup();
        uv_close((uv_handle_t *)&client->timer, free_owner);
    }
}

static size_t on_header(char *data, size_t size, size_t count, void *arg) {
    Transfer *transfer = arg;
    HttpReply *reply = transfer->reply;
    Slice line = {data, size * count};
    transfer->last_byte_ms = clock_monotonic_ms();
    if (slice_starts_with(line, S("HTTP/"))) {
        long status = 0;
        curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
        reply->status = (int)status;
        reply->headers = (HttpHeaders){0};
    } else if (slice_contains(line, S(":")) && reply->headers.count < REPLY_HEADERS_MAX) {
        Slice name = slice_split(&line, ':');
        http_header_add(&reply->arena, &reply->headers, name, line);
    }
    return size * count;
}

/* A server may answer before it has read all. Once it has answered, nothing is sent again. */
static void free_if_spent(const Transfer *transfer) {
    Buf *spent = transfer->call->spent;
    curl_off_t sent = 0;
    if (spent && spent->len &&
        curl_easy_getinfo(transfer->easy, CURLINFO_SIZE_UPLOAD_T, &sent) == CURLE_OK &&
        (size_t)sent >= transfer->call->body.len) {
        buf_free(spent);
    }
}

static bool has_enough(const HttpCall *call) {
    return call->has_enough_input && *call->has_enough_input;
}

static size_t on_body(char *data, size_t size, size_t count, void *arg) {
    Transfer *transfer = arg;
    const HttpCall *call = transfer->call;
    Slice bytes = {data, size * count};
    transfer->last_byte_ms = clock_monotonic_ms();
    if (call->download && http_reply_ok(transfer->reply)) {
        return spool_accept(&transfer->spool, bytes);
    }
    if (call->sink && http_reply_ok(transfer->reply)) {
        free_if_spent(transfer);
        transfer->refused = !call->sink(call->sink_arg, bytes, transfer->err);
        if (has_enough(call)) {
            cond_wake_all(&transfer->changed);
        }
    } else {
        buf_add(&transfer->reply->body, bytes);
        transfer->refused = transfer->reply->body.overflowed;
        if (transfer->refused) {
            fail(transfer->err, ERR_TOO_LARGE, "the reply is too large");
        }
    }
    return transfer->refused ? 0 : bytes.len;
}

static void configure(Transfer *transfer, HeaderList *headers) {
    CURL *easy = transfer->easy;
    const HttpCall *call = transfer->call;
    curl_easy_setopt(easy, CURLOPT_URL, call->url);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "outboard/" OUTBOARD_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)call->once);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)call->timeout_ms);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    if (call->authorities) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, call->authorities);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    } else if (!text_empty(getenv("SSL_CERT_FILE"))) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, getenv("SSL_CERT_FILE"));
    }
    if (call->direct) {
        curl_easy_setopt(easy, CURLOPT_NOPROXY, "*");
    } else if (!getenv("no_proxy") && !getenv("NO_PROXY")) {
        curl_easy_setopt(easy, CURLOPT_NOPROXY, NEVER_PROXIED);
    }
    if (call->upload) {
        curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call->method);
        spool_upload(&transfer->spool, easy);
    } else if (text_equal(call->method, "HEAD")) {
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    } else if (call->method) {
        curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call->method);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.len);
        /* A large body would otherwise cost a turn of the loop for each 64 KiB. */
        if (call->body.len > LARGE_BODY_BYTES) {
            curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, LARGE_BODY_BYTES / 4);
        }
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call->body.len ? call->body.data : "");
    }
}

static bool move_piece(Transfer *transfer, Error *err) {
    Spool *spool = &transfer->spool;
    if (fiber_cancelled()) {
        return fail(err, ERR_CANCELLED, "cancelled");
    }
    if (!(transfer->call->upload ? spool_refill(spool, err) : spool_drain(spool, err))) {
        return false;
    }
    spool->paused = false;
    transfer->last_byte_ms = clock_monotonic_ms();
    CURLcode resumed = transfer->done ? CURLE_OK : curl_easy_pause(transfer->easy, CURLPAUSE_CONT);
    return resumed == CURLE_OK ||
           fail_transient(err, ERR_UNAVAILABLE, "%s", curl_easy_strerror(resumed));
}

static bool await(Transfer *transfer, Error *err) {
    while (!transfer->done) {
        int64_t silence_ms = has_enough(transfer->call) ? LINGER_MS : transfer->call->silence_ms;
        if (transfer->spool.paused) {
            if (!move_piece(transfer, err)) {
                return false;
            }
            continue;
        }
        Deadline deadline = silence_ms ? (Deadline){transfer->last_byte_ms + silence_ms}
                                       : NO_DEADLINE; /* libcurl keeps the overall time. */
        if (deadline_left_ms(deadline) == 0) {
            return fail_transient(err, ERR_TIMEOUT, "the server sent nothing for %ld seconds",
                                  silence_ms / SECOND_MS);
        }
        if (!cond_wait(&transfer->changed, deadline, IGNORE_ERROR) && fiber_cancelled()) {
            return fail(err, ERR_CANCELLED, "cancelled");
        }
    }
    if (transfer->result == CURLE_OK || transfer->refused) {
        return !transfer->refused;
    }
    const char *cause = *transfer->detail ? transfer->detail : curl_easy_strerror(transfer->result);
    bool lasting = transfer->result == CURLE_PEER_FAILED_VERIFICATION ||
                   transfer->result == CURLE_SSL_CACERT_BADFILE ||
                   transfer->result == CURLE_UNSUPPORTED_PROTOCOL ||
                   transfer->result == CURLE_URL_MALFORMAT;
    error_set(err, transfer->result == CURLE_OPERATION_TIMEDOUT ? ERR_TIMEOUT : ERR_UNAVAILABLE,
              !lasting, "%s", cause);
    return false;
}

/* How a guarded call is made, so that libcurl chooses nothing for itself. */
typedef struct {
    const char *proxy;      /* It is empty if there is none. */
    const char *connect_to; /* It is in libcurl's form, or NULL with a proxy. */
    bool unanswered;        /* No connection was made, so nothing was sent. */
} ProxyOptions;

static bool transfer_once(HttpClient *client, const HttpCall *call, ProxyOptions *options,
                          HttpReply *reply, Error *err) {
    OWNED(HeaderList) connect_to =
        options && options->connect_to ? curl_slist_append(NULL, options->connect_to) : NULL;
    /* Waiting for "100 Continue" costs a large body a round trip. */
    OWNED(HeaderList) headers = call->asks_first ? NULL : curl_slist_append(NULL, "Expect:");
    EACH (header, call->headers) {
        headers = curl_slist_append(headers, *header);
    }
    reply->body.limit = HTTP_REPLY_MAX_BYTES;
    Transfer transfer = {.call = call, .reply = reply, .err = err};
    OWNED(CURL) easy = curl_easy_init();
    transfer.easy = easy;
    const HttpFile *file = call->upload ? call->upload : call->download;
    if (file) {
        transfer.spool = (Spool){file->fd, file->size, file->start, &transfer.changed};
    }
    transfer.last_byte_ms = clock_monotonic_ms();
    configure(&transfer, headers);
    if (options) {
        curl_easy_setopt(easy, CURLOPT_PROXY, options->proxy);
        curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
        curl_easy_setopt(easy, CURLOPT_CONNECT_TO, connect_to);
    }
    REQUIRE(curl_multi_add_handle(client->multi, easy) == CURLM_OK);
    bool replied = await(&transfer, err);
    curl_multi_remove_handle(client->multi, easy);
    if (reply->status && !call->guard) {
        origin_note_answer(call->url);
    }
    if (!replied && !transfer.refused && err->transient && !error_is(err, ERR_SYSTEM)) {
        /* A server that has begun a good reply is not down, and may charge for each try. */
        err->counted = http_reply_ok(reply);
        err->unknown_peer = !reply->status && !origin_has_answered(call->url);
    }
    replied = replied && (!call->download || spool_drain(&transfer.spool, err));
    buf_free(&transfer.spool.piece);
    if (options) {
        options->unanswered = transfer.result == CURLE_COULDNT_CONNECT;
    }
    return replied;
}

static bool call_guarded(HttpClient *client, const HttpCall *call, HttpReply *reply, Error *err) {
    SCOPED(Arena) arena = {0};
    UrlParts url;
    if (!url_parse(call->url, &arena, &url, err)) {
        return false;
    }
    Address address = url.address;
    if (!ip_parse(slice_of(address.host), &(Ip){0}) &&
        !(address.host = host_clean(slice_of(address.host), &arena))) {
        return fail(err, ERR_INVALID, "its host is not a name in ASCII, or an address");
    }
    NetRoute route;
    if (!guard_find_route(call->guard, address, !url.tls, deadline_in(call->timeout_ms), &arena,
                          &route, err)) {
        return false;
    }
    if (route.proxy) {
        return transfer_once(client, call, &(ProxyOptions){route.proxy->url}, reply, err);
    }
    EACH (ip, route.ips) {
        const char *target =
            address_format((Address){ip_format(*ip, &arena), address.port}, &arena);
        ProxyOptions options = {"", arena_printf(&arena, "::%s", target)};
        bool replied = transfer_once(client, call, &options, reply, err);
        if (!options.unanswered) {
            return replied;
        }
    }
    return false;
}

bool http_call(HttpClient *client, const HttpCall *call, HttpReply *reply, Error *err) {
    REQUIRE(call->timeout_ms > 0);
    return call->guard ? call_guarded(client, call, reply, err)
                       : transfer_once(client, call, NULL, reply, err);
}

void http_reply_free(HttpReply *reply) {
    buf_free(&reply->body);
    arena_free(&reply->arena);
    *reply = (HttpReply){0};
}

bool http_reply_ok(const HttpReply *reply) {
    return reply->status / 100 == 2;
}

int64_t http_retry_after_ms(const HttpReply *reply) {
    const char *value = http_header(&reply->headers, "Retry-After");
    char *end = NULL;
    double seconds = strtod(value, &end);
    if (*end == '\0') {
        return seconds > 0 && seconds < INT32_MAX ? (int64_t)(seconds * SECOND_MS) : 0;
    }
    return max_int(0, curl_getdate(value, NULL) * SECOND_MS - clock_now_ms());
}
