#include "services/gateway/routes/routes.h"

#include "common/base/log.h"
#include "common/metrics/metrics.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/http/browser.h"
#include "services/gateway/http/cors.h"
#include "services/gateway/http/page.h"
#include "services/gateway/previews/previews.h"
#include "services/gateway/routes/people/people.h"

#define BODY_MAX_BYTES (4 * MIB)
#define NEW_SESSION_FIELDS \
    "repos submodules model effort publish title provider policy network budget check draft"
#define TASK_FIELDS " callback_url deadline_s"
#define SECRET_FIELDS "scope delivery hosts paths methods places allow_unscrubbed sensitive"

typedef struct {
    const char *method;
    const char *path; /* a "*" stands for an id, and a "*.*" for a file's name */
    Handler *handle;
    Permission needs; /* MAY_ ones are on the session, run or snapshot that the path names first */
    const char *fields; /* all that its body may have, separated by spaces */
} Route;

static const Route ROUTES[] = {
    {"GET", "/healthz", get_health, ANYONE},
    {"GET", "/readyz", get_readiness, ANYONE},
    {"GET", "/metrics", get_metrics, ANYONE},
    {"GET", "/openapi.json", get_openapi, ANYONE},
    {"GET", "/", get_app_page, ANYONE},
    {"GET", "/new", get_app_page, ANYONE},
    {"GET", "/reference", get_app_page, ANYONE},
    {"GET", "/sessions/*", get_app_page, ANYONE},
    {"GET", "/sessions/*/terminal", get_terminal_page, ANYONE},
    {"GET", "/settings", get_app_page, ANYONE},
    {"GET", "/settings/*", get_app_page, ANYONE},
    {"GET", "/shared/*", get_app_page, ANYONE},
    {"GET", "/assets/*.*", get_app_file, ANYONE},
    {"GET", "/v1/auth/providers", get_providers, ANYONE},
    {"GET", "/v1/auth/*/sign-in", get_sign_in, ANYONE},
    {"GET", "/v1/auth/*/callback", get_callback, ANYONE},
    {"GET", "/v1/auth/link", get_link, ANYONE},
    {"POST", "/v1/auth/link", post_link, ANYONE},
    {"POST", "/v1/auth/sign-out", post_sign_out, SIGNED_IN, ""},
    {"POST", "/v1/sign-in-links", post_sign_in_link, ADMINS, "user expires_in_s"},
    {"GET", "/v1/me", get_me, SIGNED_IN},
    {"POST", "/v1/me/identities/*", post_identity, SIGNED_IN, "return_to"},
    {"DELETE", "/v1/me/identities/*", delete_identity, SIGNED_IN},
    {"GET", "/v1/users", get_users, MEMBERS},
    {"POST", "/v1/users", post_user, ADMINS, "name role"},
    {"GET", "/v1/users/*", get_user, MEMBERS},
    {"PATCH", "/v1/users/*", patch_user, ADMINS, "name role disabled"},
    {"POST", "/v1/keys", post_key, SIGNED_IN, "name user role scopes repos expires_in_s"},
    {"GET", "/v1/keys", get_keys, SIGNED_IN},
    {"DELETE", "/v1/keys/*", delete_key, SIGNED_IN},
    {"POST", "/v1/grants", post_grant, ADMINS, "repo user access"},
    {"GET", "/v1/grants", get_grants, MEMBERS},
    {"DELETE", "/v1/grants/*", delete_grant, ADMINS},
    {"POST", "/v1/sessions", post_session, MEMBERS,
     "repo bundle base base_commit snapshot untrusted " NEW_SESSION_FIELDS},
    {"GET", "/v1/sessions", get_sessions, SIGNED_IN},
    {"GET", "/v1/inbox", get_inbox, SIGNED_IN},
    {"GET", "/v1/sessions/*", get_session, MAY_VIEW},
    {"PUT", "/v1/sessions/*/presence", put_presence, MAY_VIEW, "watching"},
    {"DELETE", "/v1/sessions/*", delete_session, ADMINS},
    {"PATCH", "/v1/sessions/*", patch_session, MAY_OWN, "title model effort budget check"},
    {"POST", "/v1/sessions/*/messages", post_message, MAY_PROMPT,
     "text images model effort budget steer callback_url"},
    {"POST", "/v1/sessions/*/exec", post_exec, MAY_PROMPT, "command timeout_s"},
    {"POST", "/v1/sessions/*/tools", post_tool, MAY_PROMPT, "tool arguments"},
    {"POST", "/v1/sessions/*/archive", post_archive, MAY_OWN, ""},
    {"POST", "/v1/sessions/*/wake", post_wake, MAY_PROMPT, ""},
    {"POST", "/v1/sessions/*/hibernate", post_hibernate, MAY_STOP, ""},
    {"POST", "/v1/sessions/*/rewind", post_rewind, MAY_PROMPT, "turn"},
    {"POST", "/v1/sessions/*/fork", post_fork, MAY_PROMPT,
     "turn model effort publish title policy"},
    {"PUT", "/v1/sessions/*/policy", put_policy, MAY_OWN, "rules default read_only approve_push"},
    {"PUT", "/v1/sessions/*/network", put_network, MAY_OWN, "policy hosts closed"},
    {"POST", "/v1/sessions/*/network/hosts", post_network_hosts, MAY_PROMPT, "hosts"},
    {"POST", "/v1/sessions/*/snapshots", post_snapshot, MAY_PROMPT, ""},
    {"GET", "/v1/sessions/*/snapshots", get_session_snapshots, MAY_VIEW},
    {"GET", "/v1/sessions/*/runs", get_runs, MAY_VIEW},
    {"GET", "/v1/sessions/*/events", get_events, MAY_VIEW},
    {"GET", "/v1/sessions/*/skills", get_skills, MAY_VIEW},
    {"GET", "/v1/sessions/*/images/*", get_picture, MAY_VIEW},
    {"GET", "/v1/sessions/*/diff", get_diff, MAY_VIEW},
    {"GET", "/v1/sessions/*/pull-requests", get_pull_requests, MAY_VIEW},
    {"GET", "/v1/sessions/*/patches/*", get_patch, MAY_VIEW},
    {"GET", "/v1/sessions/*/previews", get_previews, MAY_PROMPT},
    {"POST", "/v1/sessions/*/previews", post_preview, MAY_PROMPT, "port"},
    {"GET", "/v1/sessions/*/terminal", get_terminal, MAY_PROMPT},
    {"GET", "/v1/sessions/*/files", get_files, MAY_PROMPT},
    {"GET", "/v1/sessions/*/paths", get_paths, MAY_PROMPT},
    {"GET", "/v1/sessions/*/files/content", get_file_content, MAY_PROMPT},
    {"PUT", "/v1/sessions/*/files/content", put_file_content, MAY_PROMPT},
    {"POST", "/v1/sessions/*/processes", post_process, MAY_PROMPT, "command"},
    {"GET", "/v1/sessions/*/processes", get_processes, MAY_PROMPT},
    {"GET", "/v1/sessions/*/processes/*/log", get_process_log, MAY_PROMPT},
    {"POST", "/v1/sessions/*/processes/*/stop", post_process_stop, MAY_STOP, ""},
    {"GET", "/v1/sessions/*/members", get_members, MAY_VIEW},
    {"POST", "/v1/sessions/*/members", post_member, MAY_OWN, "user access"},
    {"DELETE", "/v1/sessions/*/members/*", delete_member, MAY_VIEW},
    {"POST", "/v1/sessions/*/shares", post_share, MAY_OWN, "expires_in_s"},
    {"GET", "/v1/sessions/*/shares", get_shares, MAY_OWN},
    {"DELETE", "/v1/sessions/*/shares/*", delete_share, MAY_OWN},
    {"GET", "/v1/shared/*", get_shared, ANYONE},
    {"GET", "/v1/shared/*/events", get_shared_events, ANYONE},
    {"POST", "/v1/tasks/setup-sandbox", post_task, MEMBERS, "name " NEW_SESSION_FIELDS TASK_FIELDS},
    {"POST", "/v1/tasks/run-sandbox-command", post_task, MEMBERS,
     "command args cwd session_id name provider network" TASK_FIELDS},
    {"POST", "/v1/tasks/coding-agent", post_task, MEMBERS,
     "repo base base_commit prompt agent " NEW_SESSION_FIELDS TASK_FIELDS},
    {"POST", "/v1/tasks/update-pr", post_task, MEMBERS, "session_id snapshot feedback" TASK_FIELDS},
    {"POST", "/v1/pull-requests/revert", post_revert, MEMBERS, "repo number draft"},
    {"GET", "/v1/me/callback-secret", get_callback_secret, MEMBERS},
    {"POST", "/v1/automations", post_automation, MEMBERS,
     "name task payload cron timezone webhook paused"},
    {"GET", "/v1/automations", get_automations, MEMBERS},
    {"GET", "/v1/automations/*", get_automation, MEMBERS},
    {"PATCH", "/v1/automations/*", patch_automation, MEMBERS, "name payload cron timezone paused"},
    {"DELETE", "/v1/automations/*", delete_automation, MEMBERS},
    {"POST", "/v1/automations/*/firings", post_firing, MEMBERS, ""},
    {"GET", "/v1/automations/*/firings", get_firings, MEMBERS},
    {"POST", "/v1/triggers/*", post_trigger, ANYONE},
    {"POST", "/v1/chat", post_chat, MEMBERS},
    {"GET", "/v1/chat/*/stream", get_chat_stream, MEMBERS},
    {"GET", "/v1/runs/*", get_run, MAY_VIEW},
    {"GET", "/v1/runs/*/steps", get_steps, MAY_VIEW},
    {"POST", "/v1/runs/*/cancel", post_cancel, MAY_STOP, ""},
    {"POST", "/v1/runs/*/answer", post_answer, MAY_PROMPT, "id approve text scope"},
    {"GET", "/v1/snapshots", get_snapshots, SIGNED_IN},
    {"GET", "/v1/snapshots/*", get_snapshot, MAY_VIEW},
    {"DELETE", "/v1/snapshots/*", delete_snapshot, MAY_OWN},
    {"GET", "/v1/secrets", get_secrets, MEMBERS},
    {"POST", "/v1/secrets", post_secrets, MEMBERS,
     "dotenv secrets settings replace_rules dry_run " SECRET_FIELDS},
    {"PUT", "/v1/secrets/*", put_secret, MEMBERS, "value overwrite " SECRET_FIELDS},
    {"PATCH", "/v1/secrets/*", patch_secret, MEMBERS, "scope sensitive"},
    {"DELETE", "/v1/secrets/*", delete_secret, MEMBERS},
    {"GET", "/v1/sessions/*/secrets", get_session_secrets, MAY_PROMPT},
    {"GET", "/v1/features", get_features, SIGNED_IN},
    {"GET", "/v1/status", get_status, ADMINS},
    {"GET", "/v1/doctor", get_doctor, ADMINS},
    {"GET", "/v1/repos", get_repos, MEMBERS},
    {"GET", "/v1/branches", get_branches, MEMBERS},
    {"POST", "/v1/bundles", post_bundle, MEMBERS},
    {"POST", "/v1/transcriptions", post_transcription, MEMBERS},
    {"GET", "/v1/models", get_models, MEMBERS},
    {"GET", "/v1/usage", get_usage, MEMBERS},
    {"GET", "/v1/users/*/budget", get_user_budget, MEMBERS},
    {"PUT", "/v1/users/*/budget", put_user_budget, ADMINS, "period steps tokens cost_usd seconds"},
    {"GET", "/v1/mcp-servers", get_mcp_servers, ADMINS},
    {"PUT", "/v1/mcp-servers/*", put_mcp_server, ADMINS, "url headers tools"},
    {"DELETE", "/v1/mcp-servers/*", delete_mcp_server, ADMINS},
    {"GET", "/v1/mcp-servers/*/tools", get_mcp_tools, ADMINS},
    {"GET", "/v1/network-rules", get_network_rules, ADMINS},
    {"POST", "/v1/network-rules", post_network_rules, ADMINS, "hosts repo"},
    {"DELETE", "/v1/network-rules/*", delete_network_rule, ADMINS},
    {"POST", "/v1/rotations", post_rotation, ADMINS, ""},
    {"POST", "/v1/uploads", post_upload, ADMINS},
    {"POST", "/v1/images", post_image, ADMINS,
     "name layers env parent script smoke_test provider force"},
    {"GET", "/v1/images", get_images, MEMBERS},
    {"POST", "/v1/images/override", post_image_override, ADMINS, "name version"},
    {"POST", "/v1/prebuilds", post_prebuild, ADMINS, "repo provider every_s"},
    {"GET", "/v1/prebuilds", get_prebuilds, ADMINS},
    {"DELETE", "/v1/prebuilds/*", delete_prebuild, ADMINS},
    {"GET", "/v1/audit/events", get_audit_events, ADMINS},
    {"GET", "/v1/audit/export", get_audit_export, ADMINS},
    {"POST", "/v1/audit/verify", post_audit_verify, ADMINS, "log"},
    {"POST", "/v1/audit/compare", post_audit_compare, ADMINS, "heads"},
    {"POST", "/v1/webhooks/github", post_github_webhook, ANYONE},
    {"POST", "/v1/webhooks/gitea", post_gitea_webhook, ANYONE},
};

static bool path_matches(Slice pattern, Slice path, Slice ids[2]) {
    while (pattern.len && path.len) {
        Slice wanted = slice_split(&pattern, '/');
        Slice given = slice_split(&path, '/');
        if (slice_starts_with(wanted, S("*")) && given.len && given.len <= ID_MAX_BYTES &&
            slice_is_word(given, wanted.len > 1 ? "_-." : "_-")) {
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

static bool admit(Call *call, const Route *route) {
    if (route->needs == ANYONE) {
        return true;
    }
    if (!access_authenticate(call)) {
        return false;
    }
    Slice path = slice_of(route->path);
    bool allowed = route->needs < MAY_VIEW ? access_check(call, route->needs)
                   : slice_starts_with(path, S("/v1/runs/"))
                       ? access_run(call, call->id, route->needs)
                   : slice_starts_with(path, S("/v1/snapshots/"))
                       ? access_snapshot(call, call->id, route->needs)
                       : access_session(call, call->id, route->needs);
    return allowed && (call->caller.writes || text_equal(route->method, "GET") ||
                       fail(&call->err, ERR_FORBIDDEN, "this key lacks the scope `write`"));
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
static bool check_fields(Call *call, const char *fields) {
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

bool routes_check_fields(Call *call, const char *path) {
    const Route *route = ROUTES;
    while (!text_equal(route->path, path) || !text_equal(route->method, "POST")) {
        route++;
        REQUIRE(route < ROUTES + COUNT_OF(ROUTES));
    }
    return check_fields(call, route->fields);
}

static int status_of(const Error *err) {
    static const struct {
        const char *code;
        int status;
    } STATUSES[] = {
        {ERR_UNAUTHORIZED, 401}, {ERR_FORBIDDEN, 403}, {ERR_CROSS_ORIGIN, 403},
        {ERR_REPO_DENIED, 403},  {ERR_CONFLICT, 409},  {ERR_RATE_LIMITED, 429},
        {ERR_NOT_FOUND, 404},    {ERR_ARCHIVED, 409},  {ERR_KEY_REUSED, 422},
        {ERR_QUEUE_FULL, 429},   {ERR_CANCELLED, 503},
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
        int64_t wait_s =
            error_is(&call->err, ERR_RATE_LIMITED) ? call->err.retry_after_ms / SECOND_MS : 0;
        http_set_header(call->http, "Retry-After", SLICE_INT(wait_s + 1).data);
    }
    if (status >= 500 && !call->status) {
        /* The cause may name hosts and files, which are the operator's business. */
        const char *path = call->http->message.path;
        bool holds_token = slice_starts_with(slice_of(path), S("/v1/shared/")) ||
                           slice_starts_with(slice_of(path), S("/v1/triggers/"));
        log_write(status == 500 ? LOG_ERROR : LOG_WARN, "%s: %s",
                  holds_token ? "a path with a token" : path, call->err.message);
        fail(&call->err, status == 500 ? ERR_INTERNAL : ERR_UNAVAILABLE,
             "%s; the gateway's log says why",
             status == 500 ? "Outboard failed" : "Outboard cannot do this just now");
    }
    const char *field = error_is(&call->err, ERR_KEY_REUSED) ? "Idempotency-Key" : call->field;
    /* Firefox shows a page of its own in place of a problem, so a person would not learn why. */
    if (request_is_navigation(&call->http->message) ||
        slice_starts_with(slice_of(call->http->message.path), S("/v1/auth/"))) {
        page_respond(call->http, status, &call->err, field, 0);
    } else {
        http_respond_problem(call->http, status, &call->err, field);
    }
}

/* The labels come from the table, so that no client can choose them. */
static void count_request(const Route *route, int status) {
    static Metric requests = {
        METRIC_COUNTER, "outboard_http_requests_total",
        "Requests answered. The route is a pattern such as `/v1/runs/*`, and both it and the "
        "method are `other` if none matched. For previews the route is `preview`, and the status "
        "is rounded down to the hundred.",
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
    if (cors_answer(request, ((const Gateway *)gateway)->settings->cors_origins)) {
        count_request(NULL, request->status);
        return;
    }
    Call call = {gateway, request, &request->arena};
    const Route *route = find_route(&call);
    SCOPED(LogScope) scope = scope_of(route, call.id);
    log_scope = scope;
    bool admitted = route && admit(&call, route);
    if (admitted && route->fields && !http_read_body(request, BODY_MAX_BYTES)) {
        count_request(route, request->status);
        return;
    }
    if (!admitted ||
        (route->fields && !(call_parse_body(&call) && check_fields(&call, route->fields))) ||
        !route->handle(&call)) {
        respond_failure(&call);
    }
    count_request(route, request->status);
    json_decref(call.body);
}
