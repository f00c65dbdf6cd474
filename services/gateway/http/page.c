#include "services/gateway/http/page.h"

#include "proto/messages/stream.h"

#include <inttypes.h>

#define OPENING                                                                \
    "<!doctype html>\n<html lang=en><meta charset=utf-8>"                      \
    "<meta name=viewport content='width=device-width'><title>Outboard</title>" \
    "<style>:root{color-scheme:light dark}"                                    \
    "body{font:1rem/1.5 system-ui;max-width:36rem;margin:15vh auto;padding:0 1rem}</style>\n"

static void add_escaped(Buf *page, const char *text) {
    for (; *text; text++) {
        if (*text == '<' || *text == '&') {
            buf_printf(page, "&#%d;", *text);
        } else {
            buf_add_byte(page, *text);
        }
    }
}

void page_respond(HttpRequest *request, int status, const Error *problem, const char *field,
                  int64_t port) {
    if (!http_accepts_html(request)) {
        http_respond_problem(request, status, problem, field);
        return;
    }
    SCOPED(Buf) page = {0};
    buf_add(&page, S(OPENING));
    if (error_is(problem, ERR_PORT_CLOSED)) {
        /* It does not reload by itself, or a forgotten tab would wake the sandbox for ever. */
        buf_printf(
            &page,
            "<h1>Nothing is listening on port %" PRId64 "</h1>\n"
            "<p>The sandbox is running. Start a server in it on <code>localhost:%" PRId64
            "</code>, or ask the agent to, and then <a href=''>reload</a>.\n"
            "<p>If one was running before, it may have ended when the sandbox went to sleep, "
            "or chosen another port. Its background process's log will say.\n",
            port, port);
    } else {
        buf_printf(&page, "<h1>%s</h1>\n<p>", http_reason(status));
        add_escaped(&page, problem->message);
        buf_add_text(&page, port ? "" : "\n<p><a href=/>Go to the start page</a>\n");
    }
    http_respond(request, status, "text/html; charset=utf-8", buf_slice(&page));
}
