#include "common/io/offload.h"
#include "services/driver/tools/html.h"
#include "services/driver/tools/tool.h"
#include "services/shared/picture.h"

#include <errno.h>
#include <iconv.h>

#define BODY_MAX_BYTES (5 * MIB)
#define HEAD_MAX_BYTES (16 * KIB)
#define HEAD_SHOWN_BYTES 200
#define URL_MAX_BYTES 2000
#define FETCH_S 60
/* Where a page says what it is, and how it is encoded. */
#define SNIFFED_BYTES KIB

typedef struct {
    Buf reply;
    Slice status;
    Slice type;
    Slice url;
    Slice body;
    Buf text;
} FetchedPage;

static void page_free(FetchedPage *page) {
    buf_free(&page->reply);
    buf_free(&page->text);
}
DEFINE_SCOPED(FetchedPage, page_free)

static const char *url_of(const ToolCall *call, Error *err) {
    Slice url = slice_trim(json_slice_at(call->arguments, "url"));
    bool bare = !slice_contains(url, S("://"));
    bool web = slice_is_any_case(slice_head(url, strlen("http://")), "http://") ||
               slice_is_any_case(slice_head(url, strlen("https://")), "https://");
    if (!(bare || web) || url.len > URL_MAX_BYTES || slice_contains(url, S("\n"))) {
        fail(err, ERR_TOOL, "`url` must be an http or https URL of at most %d bytes",
             URL_MAX_BYTES);
        return NULL;
    }
    return arena_printf(call->arena, "%s%.*s", bare ? "https://" : "", SLICE_ARG(url));
}

static bool download(const ToolCall *call, const char *url, FetchedPage *page, Error *err) {
    Command command =
        script_command(call->arena, "fetch.sh",
                       STRINGS(url, SLICE_INT(BODY_MAX_BYTES).data, SLICE_INT(FETCH_S).data));
    command.spec.timeout_ms = (FETCH_S + 5) * SECOND_MS;
    CommandExit exit;
    if (!step_load(call->step, command, HEAD_MAX_BYTES + BODY_MAX_BYTES, &page->reply, &exit,
                   err)) {
        return false;
    }
    if (text_equal(exit.ending, ENDING_TIMED_OUT)) {
        return fail(err, ERR_TOOL, "the page did not arrive within %d s", FETCH_S);
    }
    page->body = buf_slice(&page->reply);
    page->status = slice_split(&page->body, '\n');
    page->type = slice_split(&page->body, '\n');
    page->url = slice_split(&page->body, '\n');
    return exit_check(&exit, ERR_TOOL, err);
}

/* Returns false if the character set is unknown. */
static bool convert(Slice charset, Slice bytes, Buf *out) {
    char name[40];
    snprintf(name, sizeof name, "%.*s", SLICE_ARG(charset));
    iconv_t converter = iconv_open("UTF-8", name);
    if ((intptr_t)converter == -1) {
        return false;
    }
    char *from = (char *)bytes.data;
    for (size_t left = bytes.len; left;) {
        char piece[KIB];
        char *to = piece;
        size_t room = sizeof piece;
        bool stuck = iconv(converter, &from, &left, &to, &room) == SIZE_MAX && errno != E2BIG;
        buf_add(out, (Slice){piece, sizeof piece - room});
        buf_add_text(out, stuck ? UTF8_REPLACEMENT : "");
        from += stuck;
        left -= stuck;
    }
    iconv_close(converter);
    return true;
}

static bool is_html(const FetchedPage *page) {
    Slice start = slice_trim(slice_head(page->body, SNIFFED_BYTES));
    if (page->type.len) {
        return slice_contains(page->type, S("html")) || slice_contains(page->type, S("HTML"));
    }
    return slice_is_any_case(slice_head(start, strlen("<html")), "<html") ||
           slice_is_any_case(slice_head(start, strlen("<!doctype html")), "<!doctype html");
}

static bool reduce(void *arg, Error *err) {
    FetchedPage *page = arg;
    SCOPED(Buf) decoded = {0};
    Slice charset = charset_named_in(page->type);
    if (!charset.len && is_html(page)) {
        charset = charset_named_in(slice_head(page->body, SNIFFED_BYTES));
    }
    if (!charset.len || !slice_is_word(charset, "-_") || !convert(charset, page->body, &decoded)) {
        utf8_repair(&decoded, page->body);
    }
    Slice text = buf_slice(&decoded);
    slice_take_prefix(&text, S(UTF8_BOM));
    if (slice_contains(text, S("\0"))) {
        return fail(err, ERR_TOOL, "that is not text or an image; download it with bash");
    }
    if (is_html(page)) {
        html_to_text(text, &page->text);
    } else {
        buf_add(&page->text, text);
    }
    return true;
}

static void add_head(const ToolCall *call, const FetchedPage *page, const char *url, Buf *out) {
    SCOPED(Buf) head = {0};
    bool moved = !slice_is(page->url, url);
    buf_printf(&head, "HTTP %.*s%s%.*s", SLICE_ARG(page->status), moved ? " from " : "",
               SLICE_ARG(moved ? page->url : S("")));
    SCOPED(Buf) clean = {0};
    utf8_repair(&clean, scrub(call->step->keyring->redactor, call->arena, buf_slice(&head)));
    buf_printf(out, "[%.*s%s]\n", SLICE_ARG(utf8_head(buf_slice(&clean), HEAD_SHOWN_BYTES)),
               page->body.len >= BODY_MAX_BYTES ? "; only the first 5 MiB were fetched" : "");
}

bool tool_web_fetch(const ToolCall *call, ToolResult *result, Error *err) {
    SCOPED(FetchedPage) page = {0};
    const char *url = url_of(call, err);
    if (!url || !download(call, url, &page, err)) {
        return false;
    }
    if (picture_type(page.body) && slice_starts_with(page.status, S("2"))) {
        return tool_show_picture(call, "that image", page.body, result, err);
    }
    if (!offload(reduce, &page, err)) {
        return false;
    }
    SCOPED(Buf) text = {0};
    SCOPED(Buf) clean = {0};
    utf8_repair(&clean, (page.body.len >= BODY_MAX_BYTES ? redact_head : scrub)(
                            call->step->keyring->redactor, call->arena, buf_slice(&page.text)));
    add_head(call, &page, url, &text);
    overflow_show_start(call, buf_slice(&clean), &text);
    result->output = arena_copy(call->arena, buf_slice(&text));
    result->is_error = !slice_starts_with(page.status, S("2"));
    return true;
}
