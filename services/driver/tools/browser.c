/* The tool that works Chromium in the sandbox, through chromedriver and the W3C's WebDriver. */
#include "common/crypto/encoding.h"
#include "services/driver/tools/tool.h"

#include <inttypes.h>

#define REPLY_MAX_BYTES (8 * MIB)
#define REQUEST_MS (3 * MINUTE_MS)
#define COMPLAINT_MAX_BYTES 500
#define ELEMENT_KEY "element-6066-11e4-a52e-4f735466cecf"
/* WebDriver gives keys characters of Unicode's private use area. */
#define KEY_ENTER "\uE007"
#define KEYS_TO_CLEAR                                                           \
    "\uE009a\uE000\uE003" /* These are Control, A, their release and Backspace. \
                           */

/* The browser has refused a request, and goes on running. */
#define ERR_PAGE "page_error"

extern const Assets DRIVER_ASSETS;

typedef enum {
    REQUEST_LOOKS,  /* It may be made twice. */
    REQUEST_ACTS,   /* It is the call's command with effects. */
    REQUEST_STARTS, /* It is that too, and starts the browser if need be. */
} RequestKind;

/* Returns the `value` of the reply. It steals `body`, and is a GET if that is NULL. */
static json_t *request(const ToolCall *call, RequestKind kind, const char *route, json_t *body,
                       Error *err) {
    OWNED(json_t) sent = body;
    Command command = script_command(
        call->arena, "browser.sh",
        STRINGS(kind == REQUEST_STARTS ? "start" : "use", sent ? "POST" : "GET", route));
    command.input = sent ? json_dump_in(call->arena, sent) : S("");
    command.spec.timeout_ms = REQUEST_MS;
    command.spec.keep_bytes = GUEST_KEEP_MAX_BYTES;
    SCOPED(Buf) text = {0};
    CommandExit exit;
    bool ran = kind == REQUEST_LOOKS
                   ? step_load(call->step, command, REPLY_MAX_BYTES, &text, &exit, err)
                   : step_execute(call->step, command, &exit, err);
    if (!ran || !exit_check(&exit, ERR_TOOL, err)) {
        return NULL;
    }
    buf_add(&text, exit.out.head);
    buf_add(&text, exit.out.tail);
    OWNED(json_t) reply = json_parse_repairing(buf_slice(&text), IGNORE_ERROR);
    json_t *value = json_at(reply, "value");
    if (!value) {
        return fail_null(err, ERR_TOOL, "the browser's reply is unreadable, or too long");
    }
    if (json_at(value, "error")) {
        Slice complaint = scrub(call->step->keyring->redactor, call->arena,
                                slice_first_line(json_slice_at(value, "message")));
        return fail_null(err, ERR_PAGE, "%.*s",
                         SLICE_ARG(utf8_head(complaint, COMPLAINT_MAX_BYTES)));
    }
    return json_incref(value);
}

static json_t *run_page_script(const ToolCall *call, int64_t control, Error *err) {
    json_t *body = json_pack("{so s[I]}", "script", json_text(asset_get(&DRIVER_ASSETS, "page.js")),
                             "args", (json_int_t)control);
    return request(call, REQUEST_LOOKS, "/execute/async", body, err);
}

static void show_text(const ToolCall *call, Slice text, ToolResult *result) {
    SCOPED(Buf) shown = {0};
    overflow_show_start(call, scrub(call->step->keyring->redactor, call->arena, text), &shown);
    result->output = arena_copy(call->arena, buf_slice(&shown));
}

static bool read_page(const ToolCall *call, ToolResult *result, Error *err) {
    OWNED(json_t) text = run_page_script(call, 0, err);
    /* The page may have given way to another while the script waited. */
    if (!text && error_is(err, ERR_PAGE)) {
        text = run_page_script(call, 0, err);
    }
    if (text) {
        show_text(call, json_slice_at(text, ""), result);
    }
    return text != NULL;
}

static bool act_and_read(const ToolCall *call, RequestKind kind, const char *route, json_t *body,
                         ToolResult *result, Error *err) {
    OWNED(json_t) done = request(call, kind, route, body, err);
    if (!done) {
        return false;
    }
    if (!read_page(call, result, err)) {
        return error_wrap(err, "that was done, but the page cannot be read");
    }
    return true;
}

static bool open_page(const ToolCall *call, ToolResult *result, Error *err) {
    Slice url = json_slice_at(call->arguments, "url");
    const char *scheme = slice_contains(url, S("://")) ? "" : "http://";
    json_t *body = json_pack("{ss}", "url", arena_printf(call->arena, "%s%s", scheme, url.data));
    return act_and_read(call, REQUEST_STARTS, "/url", body, result, err);
}

/* Scrolls to the control that the call names, and returns its route. */
static const char *find_control(const ToolCall *call, Error *err) {
    int64_t number = json_int_at(call->arguments, "control");
    if (call->step->resumed) {
        return "";
    }
    OWNED(json_t) element = run_page_script(call, number, err);
    if (!element) {
        return NULL;
    }
    Slice id = json_slice_at(element, ELEMENT_KEY);
    if (id.len == 0 || !slice_is_word(id, ".-_")) {
        return fail_null(err, ERR_TOOL, "the page has no control %" PRId64 " now; read it again",
                         number);
    }
    return arena_printf(call->arena, "/element/%s", id.data);
}

static bool click(const ToolCall *call, ToolResult *result, Error *err) {
    const char *control = find_control(call, err);
    if (!control) {
        return false;
    }
    return act_and_read(call, REQUEST_ACTS, arena_printf(call->arena, "%s/click", control),
                        json_object(), result, err);
}

static bool type(const ToolCall *call, ToolResult *result, Error *err) {
    const char *control = find_control(call, err);
    if (!control) {
        return false;
    }
    /* A list is not cleared: typing there picks the option that begins so. */
    OWNED(json_t) tag =
        *control ? request(call, REQUEST_LOOKS, arena_printf(call->arena, "%s/name", control), NULL,
                           IGNORE_ERROR)
                 : NULL;
    Slice text = json_slice_at(call->arguments, "text");
    bool enters = slice_take_suffix(&text, S("\n"));
    SCOPED(Buf) keys = {0};
    buf_add_text(&keys, slice_is(json_slice_at(tag, ""), "select") ? "" : KEYS_TO_CLEAR);
    buf_add(&keys, text);
    buf_add_text(&keys, enters ? KEY_ENTER : "");
    return act_and_read(call, REQUEST_ACTS, arena_printf(call->arena, "%s/value", control),
                        json_pack("{so}", "text", json_text(buf_slice(&keys))), result, err);
}

/* The browser forgets the entries that it has handed over. */
static bool read_console(const ToolCall *call, ToolResult *result, Error *err) {
    OWNED(json_t) entries =
        request(call, REQUEST_ACTS, "/se/log", json_pack("{ss}", "type", "browser"), err);
    if (!entries) {
        return false;
    }
    SCOPED(Buf) text = {0};
    JSON_EACH (entry, entries) {
        buf_printf(&text, "%s %s\n", json_text_at(entry, "level"), json_text_at(entry, "message"));
    }
    show_text(call, text.len ? buf_slice(&text) : S("The console has nothing new."), result);
    return true;
}

static bool take_screenshot(const ToolCall *call, ToolResult *result, Error *err) {
    if (json_int_at(call->arguments, "control") && !find_control(call, err)) {
        return false;
    }
    OWNED(json_t) encoded = request(call, REQUEST_LOOKS, "/screenshot", NULL, err);
    if (!encoded) {
        return false;
    }
    SCOPED(Buf) picture = {0};
    base64_decode(&picture, json_slice_at(encoded, ""));
    return tool_show_picture(call, "the screenshot", buf_slice(&picture), result, err);
}

static const ToolAction ACTIONS[] = {
    {"open", open_page, "url", "url"},
    {"read", read_page},
    {"click", click, "control", "control"},
    {"type", type, "control text", "control"},
    {"console", read_console},
    {"screenshot", take_screenshot, "control"},
    {NULL},
};

bool tool_browser(const ToolCall *call, ToolResult *result, Error *err) {
    if (tool_take_action(call, ACTIONS, result, err)) {
        return true;
    }
    if (error_is(err, ERR_PAGE)) {
        error_reword(err, ERR_TOOL, "%s", err->message);
    }
    return false;
}
