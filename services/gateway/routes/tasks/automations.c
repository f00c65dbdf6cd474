#include "services/gateway/store/automations.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/app/tasks.h"
#include "services/gateway/routes/people/people.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/schedule.h"
#include "services/gateway/triggers/automations.h"
#include "services/shared/repo.h"

#define SETTING_MAX_BYTES 200
#define PAYLOAD_MAX_BYTES (64 * KIB)
#define TRIGGER_BODY_MAX_BYTES (64 * KIB)

/* It acts for its owner, and would reach further than such a key. */
static bool check_key(Call *call) {
    return call->caller.repos.count == 0 ||
           fail(&call->err, ERR_FORBIDDEN,
                "a key that is limited to some repositories cannot use automations");
}

static json_t *find(Call *call) {
    PgPool *database = call->gateway->database;
    return check_key(call) && firings_settle(database, &call->err)
               ? automation_select(database, call->id, caller_list_filter(&call->caller),
                                   &call->err)
               : NULL;
}

static void add_repo(Call *call, const json_t *given, SessionState *state) {
    const char *repo = repo_resolve(json_slice_at(given, json_is_object(given) ? "repo" : ""),
                                    call->gateway->settings, call->arena, IGNORE_ERROR);
    if (repo) {
        checkouts_add(&state->checkouts, repo, "", call->arena);
    }
}

/* With the secrets of the session or the repositories in a payload that has been checked. */
static bool redact(Call *call, const json_t *payload, Slice *text) {
    const char *session = json_text_at(payload, "session_id");
    const json_t *repos = json_at(payload, "repos");
    SessionState state = {0};
    add_repo(call, payload, &state);
    for (size_t i = 0; i < json_array_size(repos); i++) {
        add_repo(call, json_array_get(repos, i), &state);
    }
    OWNED(Keyring) keyring = *session ? session_keyring(call->gateway, session, &call->err)
                                      : state_keyring(call->gateway, "", &state, &call->err);
    if (keyring) {
        *text = scrub(keyring->redactor, call->arena, *text);
    }
    return keyring != NULL;
}

static bool redact_name(Call *call, Automation *automation) {
    Slice name = slice_of(automation->name);
    if (!redact(call, json_at(call->body, "payload"), &name)) {
        return false;
    }
    automation->name = name.data;
    return true;
}

static bool read_schedule(Call *call, Automation *out) {
    PgPool *database = call->gateway->database;
    if (!call_string(call, "cron", false, SETTING_MAX_BYTES, &out->cron) ||
        !call_string(call, "timezone", false, SETTING_MAX_BYTES, &out->timezone)) {
        return false;
    }
    out->timezone =
        timezone_resolve(database, *out->timezone ? out->timezone : "UTC", call->arena, &call->err);
    if (!out->timezone) {
        return error_is(&call->err, ERR_INVALID) && call_refuse(call, "timezone");
    }
    return !*out->cron ||
           schedule_next(database, out->cron, out->timezone, clock_now_ms(), &out->next_ms,
                         &call->err) ||
           (error_is(&call->err, ERR_INVALID) && call_refuse(call, "cron"));
}

static bool check_payload(Call *call, const Automation *automation) {
    Call inner = *call;
    inner.body = json_at(call->body, "payload");
    if (!json_is_object(inner.body) || automation->payload.len > PAYLOAD_MAX_BYTES) {
        fail(&call->err, ERR_INVALID, "must be an object of at most %ld bytes", PAYLOAD_MAX_BYTES);
        return call_refuse(call, "payload");
    }
    if (routes_check_fields(&inner, arena_printf(call->arena, "/v1/tasks/%s", automation->task)) &&
        task_check(&inner, automation->task)) {
        return true;
    }
    call->err = inner.err;
    call->status = inner.status;
    call->field = inner.field ? arena_printf(call->arena, "payload.%s", inner.field) : "payload";
    return false;
}

static bool read_automation(Call *call, Automation *out) {
    const json_t *payload = json_at(call->body, "payload");
    *out = (Automation){.task = TASK_CODING_AGENT,
                        .payload = payload ? json_dump_in(call->arena, payload) : S("")};
    return call_string(call, "name", true, SETTING_MAX_BYTES, &out->name) &&
           call_choice(call, "task",
                       TASK_CODING_AGENT " " TASK_RUN_COMMAND " " TASK_SETUP_SANDBOX
                                         " " TASK_UPDATE_PR,
                       &out->task) &&
           call_flag(call, "paused", &out->paused) && read_schedule(call, out);
}

bool post_automation(Call *call) {
    Automation automation;
    Creation creation;
    bool webhook = false;
    if (!check_key(call) || !read_automation(call, &automation) ||
        !check_payload(call, &automation) || !redact_name(call, &automation) ||
        !call_flag(call, "webhook", &webhook) || !call_creation(call, "aut", &creation)) {
        return false;
    }
    const char *trigger = webhook ? call_secret(call, "obt", &creation) : NULL;
    json_t *made = automation_insert(call->gateway->database, &creation, call->caller.role,
                                     &automation, trigger, &call->err);
    if (made && trigger) {
        json_object_set_new(made, "webhook_url",
                            json_sprintf("%s/v1/triggers/%s", call->gateway->site.url, trigger));
    }
    return respond_row(call, 201, made);
}

/* A payload that is not being changed may have stopped working, and can still be paused. */
bool patch_automation(Call *call) {
    OWNED(json_t) stored = find(call);
    AutomationParts changed = {json_at(call->body, "name"), json_at(call->body, "payload"),
                               json_at(call->body, "cron") || json_at(call->body, "timezone"),
                               json_is_boolean(json_at(call->body, "paused"))};
    Automation automation;
    json_object_update_missing(call->body, stored);
    return stored && read_automation(call, &automation) &&
           (!changed.payload || check_payload(call, &automation)) &&
           redact_name(call, &automation) &&
           respond_row(call, 200,
                       automation_update(call->gateway->database, call->id, &automation, changed,
                                         call->caller.user, &call->err));
}

bool get_automation(Call *call) {
    return respond_row(call, 200, find(call));
}

bool get_automations(Call *call) {
    RowPage page = {0};
    const char *user = caller_list_filter(&call->caller);
    return check_key(call) && call_row_page(call, &page) &&
           respond_rows(call, "automations",
                        automations_select(call->gateway->database, user, &page, &call->err),
                        &page);
}

bool delete_automation(Call *call) {
    OWNED(json_t) stored = find(call);
    return stored &&
           automation_delete(call->gateway->database, call->id, call->caller.user, &call->err) &&
           respond_row(call, 200, json_pack("{ss sb}", "id", call->id, "deleted", true));
}

bool get_firings(Call *call) {
    OWNED(json_t) stored = find(call);
    RowPage page = {INT64_MAX};
    return stored && call_row_page(call, &page) &&
           respond_rows(call, "firings",
                        firings_select(call->gateway->database, call->id, &page, &call->err),
                        &page);
}

/* Senders name a delivery in one of these, and keep the name when they try again. */
static const char *occasion_of(Call *call) {
    EACH (header, STRINGS("Idempotency-Key", "webhook-id", "X-GitHub-Delivery")) {
        const char *name = http_header(&call->http->message.headers, *header);
        if (*name) {
            return name;
        }
    }
    return id_make(call->arena, "once", random_digest());
}

bool post_firing(Call *call) {
    OWNED(json_t) stored = find(call);
    return stored && respond_row(call, 202,
                                 automation_fire(call->gateway, call->id, "request",
                                                 occasion_of(call), S(""), &call->err));
}

bool post_trigger(Call *call) {
    PgPool *database = call->gateway->database;
    OWNED(json_t) stored = rate_limit_stranger(call) && firings_settle(database, &call->err)
                               ? automation_by_trigger(database, call->id, &call->err)
                               : NULL;
    if (!stored || json_is_true(json_at(stored, "paused"))) {
        return stored && fail(&call->err, ERR_CONFLICT, "this automation is paused");
    }
    if (!http_read_body(call->http, TRIGGER_BODY_MAX_BYTES)) {
        return true;
    }
    Slice body = buf_slice(&call->http->message.body);
    if (!redact(call, json_at(stored, "payload"), &body)) {
        return false;
    }
    json_t *firing = automation_fire(call->gateway, json_text_at(stored, "id"), "webhook",
                                     occasion_of(call), body, &call->err);
    json_object_del(firing, "error"); /* which is the owner's business */
    return respond_row(call, 202, firing);
}
