#include "services/gateway/routes/routes.h"

#include "common/base/log.h"
#include "common/metrics/metrics.h"
#include "proto/api_key.h"
#include "services/gateway/previews/previews.h"

#define BODY_MAX_BYTES (4 * MIB)
#define ERR_UNAUTHORIZED "unauthorized"

typedef struct {
    const char *method;
    const char *path; /* a "*" stands for an id */
    Handler *handle;
    const char *fields; /* all that its body may have, separated by spaces */
    bool open;          /* needs no key */
} Route;

static const Route ROUTES[] = {
    {"GET", "/healthz", get_health, .open = true},
    {"GET", "/readyz", get_readiness, .open = true},
    {"GET", "/metrics", get_metrics, .open = true},
    {"GET", "/openapi.json", get_openapi, .open = true},
    {"POST", "/v1/sessions", post_session, "repo base model publish title snapshot provider"},
    {"GET", "/v1/sessions", get_sessions},
    {"GET", "/v1/sessions/*", get_session},
    {"POST", "/v1/sessions/*/messages", post_message, "text"},
    {"POST", "/v1/sessions/*/exec", post_exec, "command timeout_s"},
    {"POST", "/v1/sessions/*/archive", post_archive, ""},
    {"POST", "/v1/sessions/*/wake", post_wake, ""},
    {"POST", "/v1/sessions/*/hibernate", post_hibernate, ""},
    {"POST", "/v1/sessions/*/rewind", post_rewind, "turn"},
    {"POST", "/v1/sessions/*/fork", post_fork, "turn model publish title"},
    {"POST", "/v1/sessions/*/snapshots", post_snapshot, ""},
    {"GET", "/v1/sessions/*/snapshots", get_session_snapshots},
    {"GET", "/v1/sessions/*/runs", get_runs},
    {"GET", "/v1/sessions/*/events", get_events},
    {"GET", "/v1/sessions/*/diff", get_diff},
    {"GET", "/v1/sessions/*/previews", get_previews},
    {"POST", "/v1/sessions/*/previews", post_preview, "port"},
    {"GET", "/v1/sessions/*/terminal", get_terminal},
    {"GET", "/v1/sessions/*/files", get_files},
    {"GET", "/v1/sessions/*/files/content", get_file_content},
    {"PUT", "/v1/sessions/*/files/content", put_file_content},
    {"POST", "/v1/sessions/*/processes", post_process, "command"},
    {"GET", "/v1/sessions/*/processes", get_processes},
    {"GET", "/v1/sessions/*/processes/*/log", get_process_log},
    {"POST", "/v1/sessions/*/processes/*/stop", post_process_stop, ""},
    {"GET", "/v1/runs/*", get_run},
    {"GET", "/v1/runs/*/steps", get_steps},
    {"POST", "/v1/runs/*/cancel", post_cancel, ""},
    {"GET", "/v1/snapshots", get_snapshots},
    {"GET", "/v1/snapshots/*", get_snapshot},
    {"DELETE", "/v1/snapshots/*", delete_snapshot},
    {"POST", "/v1/uploads", post_upload},
    {"POST", "/v1/images", post_image, "name layers env parent script smoke_test provider force"},
    {"GET", "/v1/images", get_images},
    {"POST", "/v1/images/override", post_image_override, "name version"},
    {"POST", "/v1/prebuilds", post_prebuild, "repo provider every_s"},
    {"GET", "/v1/prebuilds", get_prebuilds},
    {"DELETE", "/v1/prebuilds/*", delete_prebuild},
    {"POST", "/v1/webhooks/github", post_github_webhook, .open = true},
};

static bool path_matches(Slice pattern, Slice path, Slice ids[2]) {
    while (pattern.len && path.len) {
        Slice wanted = slice_split(&pattern, '/');
        Slice given = slice_split(&path, '/');
        if (slice_is(wanted, "*") && given.len && given.len <= ID_MAX_BYTES &&
            slice_is_word(given, "_-")) {
            ids[ids[0].len > 0] = given;
        } else if (!slice_equal(wanted, given)) {
            return false;
        }
    }
    return pattern.len == 0 && path.len == 0;
}

static const Route *find_route(Call *call) {
    const HttpMessage *message = &call->http->message;
    const char *method = text_equal(message->method, "HEAD") ? "GET" : message->method;
    SCOPED(Buf) allowed = {0};
    for (const Route *route = ROUTES; route < ROUTES + COUNT_OF(ROUTES); route++) {
        Slice ids[2] = {0};
        if (!path_matches(slice_of(route->path), slice_of(message->path), ids)) {
            continue;
        }
        if (text_equal(route->method, method)) {
            call->id = arena_text(call->arena, ids[0]);
            call->inner_id = arena_text(call->arena, ids[1]);
            return route;
        }
        buf_printf(&allowed, "%s%s", allowed.len ? ", " : "", route->method);
    }
    if (allowed.len) {
        call->status = 405;
        http_set_header(call->http, "Allow", allowed.data);
        fail(&call->err, "method_not_allowed", "this path takes %s", allowed.data);
    } else {
        fail(&call->err, ERR_NOT_FOUND, "there is no such path; /openapi.json lists them");
    }
    return NULL;
}

static bool authenticate(Call *call) {
    Slice key = slice_of(http_header(&call->http->message.headers, "Authorization"));
    if (!slice_is_any_case(slice_split(&key, ' '), "Bearer")) {
        return fail(&call->err, ERR_UNAUTHORIZED, "send an API key as `Authorization: Bearer KEY`");
    }
    return api_key_find(call->gateway->database, slice_trim(key), call->arena, &call->key_id,
                        &call->err) &&
           (call->key_id ||
            fail(&call->err, ERR_UNAUTHORIZED, "the API key is unknown or revoked"));
}

static bool is_listed(const char *name, const char *list) {
    for (Slice rest = slice_of(list); rest.len;) {
        if (slice_is(slice_split(&rest, ' '), name)) {
            return true;
        }
    }
    return false;
}

/* An unknown field is refused, since ignoring it would do something other than what was asked. */
static bool parse_body(Call *call, const char *fields) {
    Slice text = buf_slice(&call->http->message.body);
    call->body = slice_trim(text).len ? json_parse(text, &call->err) : json_object();
    if (!json_is_object(call->body)) {
        call->status = 400;
        return call->body ? fail(&call->err, ERR_INVALID, "the body must be a JSON object")
                          : error_wrap(&call->err, "the body is not valid JSON");
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (call->body, name, value) {
        if (!json_is_null(value) && !is_listed(name, fields)) {
            fail(&call->err, ERR_INVALID, "is not a field here; %s%s",
                 *fields ? "the fields are: " : "there are none", fields);
            return call_refuse(call,
                               arena_text(call->arena, slice_head(slice_of(name), ID_MAX_BYTES)));
        }
    }
    return true;
}

static int status_of(const Error *err) {
    static const struct {
        const char *code;
        int status;
    } STATUSES[] = {
        {ERR_UNAUTHORIZED, 401}, {ERR_NOT_FOUND, 404},  {ERR_ARCHIVED, 409},
        {ERR_KEY_REUSED, 422},   {ERR_QUEUE_FULL, 429}, {ERR_CANCELLED, 503},
    };
    for (size_t i = 0; i < COUNT_OF(STATUSES); i++) {
        if (error_is(err, STATUSES[i].code)) {
            return STATUSES[i].status;
        }
    }
    return err->transient ? 503 : 500;
}

static void respond_failure(Call *call) {
    int status = call->status ? call->status : status_of(&call->err);
    if (status == 401) {
        http_set_header(call->http, "WWW-Authenticate", "Bearer");
    } else if (status == 429 || status == 503) {
        http_set_header(call->http, "Retry-After", "1");
    }
    if (status >= 500 && !call->status) {
        /* The cause may name hosts and files, which are the operator's business. */
        log_write(status == 500 ? LOG_ERROR : LOG_WARN, "%s: %s", call->http->message.path,
                  call->err.message);
        fail(&call->err, status == 500 ? "internal_error" : ERR_UNAVAILABLE,
             "%s; the gateway's log says why",
             status == 500 ? "Outboard failed" : "Outboard cannot do this just now");
    }
    const char *field = error_is(&call->err, ERR_KEY_REUSED) ? "Idempotency-Key" : call->field;
    http_respond_problem(call->http, status, &call->err, field);
}

/* The labels come from the table, so that no client can choose them. */
static void count_request(const Route *route, int status) {
    static Metric requests = {METRIC_COUNTER, "outboard_http_requests_total", "Requests answered.",
                              .labels = {"method", "route", "status"}};
    char code[INT_TEXT_BYTES];
    snprintf(code, sizeof code, "%d", status);
    metric_add(&requests,
               route ? LABELS(route->method, route->path, code) : LABELS("other", "other", code),
               1);
}

static LogScope scope_of(const Route *route, const char *id) {
    Slice path = slice_of(route ? route->path : "");
    return (LogScope){slice_starts_with(path, S("/v1/sessions/")) ? id : NULL,
                      slice_starts_with(path, S("/v1/runs/")) ? id : NULL};
}

/* The connection's fiber outlives the request's strings. */
static void leave_scope(LogScope *scope) {
    log_scope = (LogScope){0};
}
DEFINE_SCOPED(LogScope, leave_scope)

void routes_handle(HttpRequest *request, void *gateway) {
    if (previews_handle(gateway, request)) {
        /* A sandbox chooses the status, so only its class is a label. */
        count_request(&(Route){"other", "preview"}, request->status / 100 * 100);
        return;
    }
    Call call = {gateway, request, &request->arena};
    const Route *route = find_route(&call);
    SCOPED(LogScope) scope = scope_of(route, call.id);
    log_scope = scope;
    bool admitted = route && (route->open || authenticate(&call));
    if (admitted && route->fields && !http_read_body(request, BODY_MAX_BYTES)) {
        count_request(route, request->status);
        return;
    }
    if (!admitted || (route->fields && !parse_body(&call, route->fields)) ||
        !route->handle(&call)) {
        respond_failure(&call);
    }
    count_request(route, request->status);
    json_decref(call.body);
}
