#include "common/http/dial.h"

#include "common/base/map.h"
#include "common/io/tls.h"

#include <curl/curl.h>
#include <string.h>

#define INTERIM_REPLIES_MAX 16
/* Only the operator's own URLs are noted, and they are few. */
#define ORIGINS_KEPT 256

DEFINE_OWNED(CURLU, curl_url_cleanup)

static const char *url_part(CURLU *url, CURLUPart part, unsigned flags, Arena *arena) {
    char *value = NULL;
    curl_url_get(url, part, &value, flags);
    const char *copy = arena_text(arena, slice_of(value));
    curl_free(value);
    return copy;
}

bool url_parse(const char *text, Arena *arena, UrlParts *out, Error *err) {
    OWNED(CURLU) url = curl_url();
    bool parsed = curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    const char *scheme = url_part(url, CURLUPART_SCHEME, 0, arena);
    if (!parsed || !(text_equal(scheme, "http") || text_equal(scheme, "https"))) {
        return fail(err, ERR_INVALID, "it is not an http or https URL");
    }
    const char *host = url_part(url, CURLUPART_HOST, 0, arena);
    const char *query = url_part(url, CURLUPART_QUERY, 0, arena);
    const char *with_port = arena_printf(arena, "%s:%s", host,
                                         url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT, arena));
    out->tls = text_equal(scheme, "https");
    out->authority =
        *url_part(url, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT, arena) ? with_port : host;
    out->target = arena_printf(arena, "%s%s%s", url_part(url, CURLUPART_PATH, 0, arena),
                               *query ? "?" : "", query);
    return address_parse(slice_of(with_port), arena, &out->address, err);
}

Socket *url_secure(const UrlParts *url, Socket *plain, Deadline deadline, Error *err) {
    OWNED(Socket) socket = plain;
    if (socket && url->tls) {
        OWNED(TlsContext) context = tls_client_context(err);
        if (!context || !tls_connect(socket, context, url->address.host, deadline, err)) {
            return NULL;
        }
    }
    return STEAL(socket);
}

Socket *url_connect(const UrlParts *url, Deadline deadline, Error *err) {
    return url_secure(url, tcp_connect(url->address, deadline, err), deadline, err);
}

void http_incoming_free(HttpIncoming *reply) {
    if (reply->parser) {
        http_parser_free(STEAL(reply->parser));
    }
    buf_free(&reply->message.body);
    arena_free(&reply->arena);
    reply->message = (HttpMessage){0};
}

static bool read_head(HttpIncoming *reply, Deadline deadline, Error *err) {
    http_incoming_free(reply);
    reply->parser = http_reply_parser_new(&reply->message, &reply->arena);
    while (http_parser_feed(reply->parser, reply->input, err)) {
        if (reply->message.stage != HTTP_IN_HEAD) {
            return true;
        }
        if (!socket_read(reply->socket, reply->input, deadline, err)) {
            break;
        }
    }
    return false;
}

bool http_incoming_head(HttpIncoming *reply, bool to_head, Deadline deadline, Error *err) {
    for (int i = 0; i < INTERIM_REPLIES_MAX; i++) {
        if (!read_head(reply, deadline, err)) {
            return false;
        }
        int status = reply->message.status;
        if (to_head || status == 101 || status == 204 || status == 304) {
            reply->message.stage = HTTP_COMPLETE;
        }
        if (status == 101 || status >= 200) {
            return true;
        }
    }
    return fail(err, ERR_INVALID, "the server sends only interim replies");
}

bool http_incoming_body(HttpIncoming *reply, Deadline deadline, Error *err) {
    HttpMessage *message = &reply->message;
    buf_clear(&message->body);
    while (http_parser_feed(reply->parser, reply->input, err)) {
        if (message->body.len || message->stage == HTTP_COMPLETE) {
            return true;
        }
        if (!socket_read(reply->socket, reply->input, deadline, err)) {
            return error_is(err, ERR_CLOSED) && http_parser_finish(reply->parser);
        }
    }
    return false;
}

static uint64_t answered[ORIGINS_KEPT];
static size_t answered_count;

static uint64_t origin_hash(const char *url) {
    Slice whole = slice_of(url);
    Slice rest = slice_skip(whole, slice_find(whole, S("://")));
    slice_take_prefix(&rest, S("://"));
    Slice path = slice_skip(rest, slice_find(rest, S("/")));
    return hash_bytes(slice_head(whole, whole.len - path.len));
}

bool origin_has_answered(const char *url) {
    uint64_t hash = origin_hash(url);
    for (size_t i = 0; i < min_size(answered_count, ORIGINS_KEPT); i++) {
        if (answered[i] == hash) {
            return true;
        }
    }
    return false;
}

void origin_note_answer(const char *url) {
    if (!origin_has_answered(url)) {
        answered[answered_count++ % ORIGINS_KEPT] = origin_hash(url);
    }
}

const char *url_without_login(const char *url, Arena *arena) {
    Slice rest = slice_of(url);
    Slice scheme = slice_head(rest, slice_find(rest, S("://")));
    rest = slice_skip(rest, scheme.len + 3);
    Slice authority = slice_head(rest, slice_find(rest, S("/")));
    const char *at = memrchr(authority.data, '@', authority.len);
    return at ? arena_printf(arena, "%.*s://%s", SLICE_ARG(scheme), at + 1) : url;
}
