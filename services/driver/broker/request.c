/* A request, on its way to the server. */
#include "services/driver/broker/exchange.h"

#include <inttypes.h>

/* A body in which secrets are swapped keeps a Content-Length up to this size. Beyond, it is
 * chunked. */
#define WHOLE_BODY_MAX_BYTES MIB
/* For what one piece, or a head, may grow to. */
#define SWAPPED_MAX_BYTES (16 * MIB)

/* A client can draw a request out for as long as it likes, and the secret may be gone by then. */
static bool still_stands(const Exchange *exchange, const Secret *used, Error *err) {
    const Connection *connection = exchange->connection;
    EACH (secret, connection->egress->keyring->secrets) {
        if (text_equal(secret->placeholder, used->placeholder) &&
            secret_is_bound(secret, connection->entry.address)) {
            return true;
        }
    }
    return fail(err, ERR_NOT_FOUND, "the secret %s has been withdrawn", used->name);
}

static bool check_swapped(Exchange *exchange, const Buf *out, Error *err) {
    if (out->overflowed) {
        return fail(err, ERR_TOO_LARGE, "the request has too many placeholders");
    }
    Address address = exchange->connection->entry.address;
    EACH (use, exchange->swap.uses) {
        if (!use->withheld && !still_stands(exchange, use->secret, err)) {
            return false;
        }
    }
    while (exchange->uses_noted < exchange->swap.uses.count) {
        PlaceholderUse use = exchange->swap.uses.items[exchange->uses_noted++];
        NetworkDecision decision = {use.withheld ? EVENT_SECRET_WITHHELD : EVENT_SECRET_USED,
                                    address.host, address.port, use.secret->name, use.withheld};
        if (!egress_note(exchange->connection->egress, decision, err)) {
            return false;
        }
    }
    return true;
}

static bool take_piece(Exchange *exchange, Buf *out, Error *err) {
    HttpMessage *message = &exchange->request.message;
    if (!http_incoming_body(&exchange->request, deadline_in(SILENCE_MS), err)) {
        return false;
    }
    if (exchange->swaps_body) {
        swap_body(&exchange->swap, &exchange->held, buf_slice(&message->body),
                  message->stage == HTTP_COMPLETE, out);
    } else {
        buf_add(out, buf_slice(&message->body));
    }
    return check_swapped(exchange, out, err);
}

static void write_target(Exchange *exchange, Buf *out) {
    const Connection *connection = exchange->connection;
    const HttpMessage *message = &exchange->request.message;
    Address address = connection->entry.address;
    const char *authority = address.port == (exchange->reply_scrubber ? 443 : 80)
                                ? address.host
                                : address_format(address, &exchange->request.arena);
    bool whole_url = connection->asks_proxy;
    buf_printf(out, "%s %s%s%s%s", message->method, whole_url ? "http://" : "",
               whole_url ? authority : "", message->path, *message->query ? "?" : "");
    if (exchange->reply_scrubber) {
        swap_query(&exchange->swap, out);
    } else {
        buf_add_text(out, message->query);
    }
    buf_printf(out, " HTTP/1.1\r\nHost: %s\r\n%s", authority,
               whole_url ? connection->route.proxy->login : "");
    buf_add_text(out, exchange->upgrades ? "Connection: Upgrade\r\nUpgrade: websocket\r\n" : "");
}

/* The reply must come in a form that can be searched, and a secret in it must come whole. */
static void write_guarded_headers(Exchange *exchange, Buf *out) {
    const HttpHeaders *headers = &exchange->request.message.headers;
    const char *range = http_header(headers, "Range");
    if (*range && !swap_happened(&exchange->swap) && !exchange->swaps_body) {
        buf_printf(out, "Range: %s\r\nAccept-Encoding: identity\r\n", range);
    } else {
        bool takes_gzip = strcasestr(http_header(headers, "Accept-Encoding"), "gzip");
        buf_printf(out, "Accept-Encoding: %s\r\n", takes_gzip ? "gzip" : "identity");
    }
}

static void write_headers(Exchange *exchange, Buf *out) {
    EACH (header, exchange->request.message.headers) {
        if (header_is_local(header) || header_among(header, "Host Content-Length Expect") ||
            (exchange->reply_scrubber &&
             header_among(header,
                          "Accept-Encoding Range Request-Range Sec-WebSocket-Extensions"))) {
            continue;
        }
        buf_printf(out, "%s: ", header->name);
        if (exchange->reply_scrubber) {
            swap_header(&exchange->swap, header, out);
        } else {
            buf_add_text(out, header->value);
        }
        buf_add(out, S("\r\n"));
    }
    if (exchange->reply_scrubber) {
        write_guarded_headers(exchange, out);
    }
}

static void prepare(Exchange *exchange) {
    Connection *connection = exchange->connection;
    HttpMessage *message = &exchange->request.message;
    bool chunked = *http_header(&message->headers, "Transfer-Encoding");
    bool has_body = chunked || message->content_length;
    if (connection->entry.intercepted) {
        exchange->reply_scrubber = egress_reply_scrubber(connection->egress);
        exchange->swap = (Swap){exchange->reply_scrubber->keyring, connection->entry.address,
                                message, &exchange->request.arena};
        exchange->swaps_body = has_body && swap_covers_body(&exchange->swap);
    }
    exchange->sends_chunks =
        chunked || (exchange->swaps_body && message->content_length > WHOLE_BODY_MAX_BYTES);
    exchange->request_sent = !has_body || (exchange->swaps_body && !exchange->sends_chunks);
    exchange->upgrades =
        !has_body &&
        slice_is_any_case(slice_of(http_header(&message->headers, "Upgrade")), "websocket");
    exchange->closes = !message->keep_alive;
    if (has_body && *http_header(&message->headers, "Expect")) {
        socket_send(connection->client, S("HTTP/1.1 100 Continue\r\n\r\n"));
    }
}

bool request_begin(Exchange *exchange, Error *err) {
    const HttpMessage *message = &exchange->request.message;
    SCOPED(Buf) body = {.limit = SWAPPED_MAX_BYTES};
    SCOPED(Buf) out = {.limit = SWAPPED_MAX_BYTES};
    prepare(exchange);
    while (exchange->request_sent && exchange->swaps_body && message->stage != HTTP_COMPLETE) {
        if (!take_piece(exchange, &body, err)) {
            return false;
        }
    }
    write_target(exchange, &out);
    write_headers(exchange, &out);
    if (exchange->sends_chunks) {
        buf_add(&out, S("Transfer-Encoding: chunked\r\n"));
    } else if (*http_header(&message->headers, "Content-Length")) {
        buf_printf(&out, "Content-Length: %" PRIu64 "\r\n",
                   exchange->request_sent ? body.len : message->content_length);
    }
    buf_add(&out, S("\r\n"));
    buf_add(&out, buf_slice(&body));
    buf_add(&exchange->sent, exchange->may_repeat ? buf_slice(&out) : S(""));
    return check_swapped(exchange, &out, err) && !fiber_cancelled() &&
           socket_write(exchange->connection->server, buf_slice(&out), deadline_in(SILENCE_MS),
                        err);
}

bool request_finish(Exchange *exchange, Error *err) {
    for (bool last = false; !last;) {
        SCOPED(Buf) piece = {.limit = SWAPPED_MAX_BYTES};
        if (!take_piece(exchange, &piece, err)) {
            return false;
        }
        last = exchange->request.message.stage == HTTP_COMPLETE;
        if (!send_piece(exchange->connection->server, buf_slice(&piece), exchange->sends_chunks,
                        last, err)) {
            return false;
        }
    }
    exchange->request_sent = true;
    return true;
}
