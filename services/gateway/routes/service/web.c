/* The web app's pages and files, from share/outboard/web beside this program's folder. */
#include "common/io/file.h"
#include "common/io/process.h"
#include "proto/api/preview.h"
#include "services/gateway/routes/handlers.h"

#include <inttypes.h>

#define FILE_MAX_BYTES (8 * MIB)
#define HTML "text/html; charset=utf-8"

/* Trusted Types without a policy: no script can turn a string into markup. */
#define POLICY                                                                        \
    "default-src 'none'; script-src 'self'; img-src 'self' data: blob:; "             \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; trusted-types 'none'; " \
    "require-trusted-types-for 'script'; "

static const char NOT_BUILT[] =
    "<!doctype html>\n<html lang=en><meta charset=utf-8><title>Outboard</title>\n"
    "<h1>Outboard</h1>\n<p>This build has no web app. With npm installed, add it with "
    "<code>cmake --build BUILD_FOLDER --target web</code>.\n"
    "<p>The <a href=/openapi.json>API</a> and the command line work without it.\n";

static const struct {
    const char *ending;
    const char *type;
} TYPES[] = {
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".svg", "image/svg+xml"},
    {".txt", "text/plain; charset=utf-8"},
};

static const char *path_of(Call *call, const char *name) {
    return path_join(call->arena, program_sibling("../share/outboard/web", call->arena), name);
}

bool web_is_built(Call *call) {
    return path_stat(path_of(call, "index.html"), NULL);
}

/* A browser asks again each time, so that an upgrade shows at the next reload. */
static bool respond_file(Call *call, const char *name, const char *type) {
    const char *path = path_of(call, name);
    struct stat about;
    if (!path_stat(path, &about)) {
        return fail(call->err, ERR_NOT_FOUND, "the web app has no such file");
    }
    const char *tag = arena_printf(call->arena, "\"%" PRIx64 "-%" PRIx64 "\"",
                                   (uint64_t)about.st_mtime, (uint64_t)about.st_size);
    bool unchanged = slice_contains(slice_of(call_header(call, "If-None-Match")), slice_of(tag));
    SCOPED(Buf) content = {.limit = FILE_MAX_BYTES};
    if (!unchanged && !file_read(path, &content, call->err)) {
        return false;
    }
    http_set_header(call->http, "Content-Type", type);
    http_set_header(call->http, "X-Content-Type-Options", "nosniff");
    http_set_header(call->http, "Cache-Control", "no-cache");
    http_set_header(call->http, "ETag", tag);
    http_begin(call->http, unchanged ? 304 : 200,
               unchanged ? HTTP_UNKNOWN_LENGTH : (int64_t)content.len);
    http_end(call->http, http_send(call->http, buf_slice(&content), IGNORE_ERROR));
    return true;
}

static bool respond_html(Call *call, const char *name, const char *policy) {
    http_set_header(call->http, "Content-Security-Policy", policy);
    http_set_header(call->http, "Referrer-Policy", "same-origin");
    http_set_header(call->http, "X-Robots-Tag", "noindex");
    if (!web_is_built(call)) {
        http_respond(call->http, 200, HTML, slice_of(NOT_BUILT));
        return true;
    }
    return respond_file(call, name, HTML);
}

bool get_app_page(Call *call) {
    const Site *site = &call->gateway->site;
    return respond_html(
        call, "index.html",
        arena_printf(
            call->arena,
            POLICY "style-src 'self'; frame-ancestors 'none'; frame-src 'self' %s://*.%.*s:*",
            site->secure ? "https" : "http", SLICE_ARG(preview_domain(site->preview_base))));
}

/* xterm.js writes style sheets, so it has a page of its own, which the app frames. */
bool get_terminal_page(Call *call) {
    return respond_html(call, "terminal.html",
                        POLICY "style-src 'self' 'unsafe-inline'; frame-ancestors 'self'");
}

bool get_app_file(Call *call) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        Slice stem = slice_of(call->id);
        if (slice_take_suffix(&stem, slice_of(TYPES[i].ending))) {
            return respond_file(call, call->id, TYPES[i].type);
        }
    }
    return fail(call->err, ERR_NOT_FOUND, "the web app has no such file");
}
