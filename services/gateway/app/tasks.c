#include "services/gateway/app/tasks.h"

#include "common/base/buf.h"
#include "common/base/utf8.h"
#include "common/crypto/encoding.h"
#include "proto/messages/sandbox_jobs.h"
#include "proto/session/inputs.h"
#include "services/gateway/app/external_agents.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/app/session_fields.h"
#include "services/gateway/app/sessions.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/rows.h"
#include "services/gateway/store/threads.h"
#include "services/shared/repo.h"
#include "services/shared/service.h"

#include <string.h>

#define TITLE_FROM_PROMPT_BYTES 100

/* A payload, once it has been read. */
typedef struct {
    TaskInput input;
    const char *session; /* NULL if it makes one, from the next two */
    SessionState state;
    Origin origin;
    const char *resumed; /* the session whose snapshot that one goes on from, if any */
} Order;

static bool has(const Call *call, const char *field) {
    const json_t *value = json_at(call->body, field);
    return value && !json_is_null(value);
}

static bool refuse(Call *call, const char *field, const char *why) {
    return fail(&call->err, ERR_INVALID, "%s", why) || call_refuse(call, field);
}

static bool refuse_any(Call *call, Strings fields, const char *why) {
    EACH (field, fields) {
        if (has(call, *field)) {
            return refuse(call, *field, why);
        }
    }
    return true;
}

static bool begin_session(Call *call, SessionState *state) {
    if (!call_new_session(call, state)) {
        return false;
    }
    state->submodules = text_empty(state->submodules) ? SUBMODULES_LATEST : state->submodules;
    return true;
}

static bool load_session(Call *call, const char *id, const SessionState **out) {
    StoredSession stored;
    if (!access_session(call, id, MAY_PROMPT) ||
        !session_select(call->gateway->database, id, call->arena, &stored, &call->err)) {
        call->field = has(call, "session_id") ? "session_id" : "name";
        return false;
    }
    *out = stored.state;
    return true;
}

static bool read_name(Call *call, const char **name, const char **session) {
    if (!call_string(call, "name", true, ID_MAX_BYTES, name)) {
        return false;
    }
    SCOPED(Buf) printable = {0};
    utf8_printable(&printable, slice_first_line(slice_of(*name)));
    return (slice_is(buf_slice(&printable), *name) || refuse(call, "name", "must be one line")) &&
           session_select_named(call->gateway->database, call->caller.user, *name, call->arena,
                                session, &call->err);
}

static bool holds_the_same(const SessionState *asked, const SessionState *held) {
    size_t matches = 0;
    EACH (checkout, held->checkouts) {
        const Checkout *twin = checkouts_at(asked->checkouts, checkout->path);
        bool same = twin && text_equal(twin->repo, checkout->repo) &&
                    (!*twin->base || text_equal(twin->base, checkout->base)) &&
                    (text_empty(twin->asked_commit) ||
                     text_equal(twin->asked_commit, checkout->asked_commit));
        if (!same && !checkout->submodule) {
            return false;
        }
        matches += same;
    }
    return matches == asked->checkouts.count;
}

/* Takes both values. What somebody has changed since the session was made stands. */
static bool check_term(Call *call, const char *session, const char *field, json_t *given,
                       json_t *held) {
    OWNED(json_t) asked = given;
    OWNED(json_t) kept = held;
    bool changed = false;
    if (!has(call, field) || json_equal(asked, kept)) {
        return true;
    }
    if (!events_include(call->gateway->database, session,
                        arena_printf(call->arena, "%s.changed", field), &changed, &call->err)) {
        return false;
    }
    call->field = changed ? NULL : field;
    return changed || fail(&call->err, ERR_CONFLICT,
                           "session %s has that name, with another `%s`; change the session's, or "
                           "archive it to free the name",
                           session, field);
}

/* A sandbox keeps its terms, so whoever asks to confine it must not be left believing that it is.
 */
static bool check_same_terms(Call *call, Order *order, const SessionState *held) {
    SessionState *asked = &order->state;
    const char *title = NULL;
    if (!has(call, "network") && !has(call, "policy")) {
        return true;
    }
    return call_session_terms(call, asked, &title) &&
           check_term(call, order->session, "network", network_policy_json(&asked->network),
                      network_policy_json(&held->network)) &&
           check_term(call, order->session, "policy", session_policy_json(&asked->policy),
                      session_policy_json(&held->policy));
}

/* The same again brings the sandbox up to date. */
static bool read_setup(Call *call, Order *order) {
    const SessionState *held = NULL;
    if (!(has(call, "repos") || refuse(call, "repos", "is required")) ||
        !begin_session(call, &order->state) || !call_publish(call, &order->state) ||
        !read_name(call, &order->state.name, &order->session) ||
        (order->session && !load_session(call, order->session, &held))) {
        return false;
    }
    if (held && !holds_the_same(&order->state, held)) {
        call->field = "name";
        return fail(
            &call->err, ERR_CONFLICT,
            "session %s has that name, with other repositories; archive it to free the name",
            order->session);
    }
    return !held || check_same_terms(call, order, held);
}

static bool add_arguments(Call *call, Buf *line) {
    const json_t *args = json_at(call->body, "args");
    bool sound = !has(call, "args") || json_is_array(args);
    for (size_t i = 0; sound && i < json_array_size(args) && line->len <= COMMAND_MAX_BYTES; i++) {
        const json_t *argument = json_array_get(args, i);
        sound = json_is_string(argument) && !slice_contains(json_slice_at(argument, ""), S("\0"));
        buf_add_byte(line, ' ');
        shell_quote(line, json_slice_at(argument, ""));
    }
    if (line->len > COMMAND_MAX_BYTES) {
        fail(&call->err, ERR_TOO_LARGE, "and the command are over %ld bytes", COMMAND_MAX_BYTES);
        return call_refuse(call, "args");
    }
    return sound || refuse(call, "args", "must be a list of strings without NUL");
}

static bool read_command(Call *call, Order *order) {
    const char *program = NULL;
    const char *folder = NULL;
    if (!call_string(call, "command", true, COMMAND_MAX_BYTES, &program) ||
        !call_string(call, "cwd", false, CHECKOUT_PATH_MAX_BYTES, &folder)) {
        return false;
    }
    SCOPED(Buf) line = {0};
    if (*folder) {
        buf_add_text(&line, *folder == '/' ? "cd " : "cd ./");
        shell_quote(&line, slice_of(folder));
        buf_add(&line, S(" && "));
    }
    buf_add(&line, S("exec -- "));
    shell_quote(&line, slice_of(program));
    if (!add_arguments(call, &line)) {
        return false;
    }
    order->input.command = arena_text(call->arena, buf_slice(&line));
    if (!has(call, "session_id") && !has(call, "name")) {
        return begin_session(call, &order->state);
    }
    if (!refuse_any(call, STRINGS("provider", "network"), "is only for a new sandbox")) {
        return false;
    }
    bool found = has(call, "session_id")
                     ? refuse_any(call, STRINGS("name"), "cannot go with `session_id`") &&
                           call_string(call, "session_id", true, ID_MAX_BYTES, &order->session)
                     : read_name(call, &(const char *){0}, &order->session) &&
                           (order->session || refuse(call, "name", "is none of your sandboxes'"));
    return found && load_session(call, order->session, &(const SessionState *){0});
}

static bool read_coding(Call *call, Order *order) {
    SessionState *state = &order->state;
    if (!call_text(call, "prompt", true, PROMPT_MAX_BYTES, &order->input.prompt) ||
        !begin_session(call, state) || !call_outside_agent(call, &state->outside.command) ||
        !(session_has_repo(state) || refuse(call, "repo", "is required"))) {
        return false;
    }
    Checkout *root = session_root(state);
    root->remote.direct = *root->repo && !*root->base && !*root->asked_commit &&
                          !has(call, "publish") &&
                          repo_takes_direct_pushes(root->repo, call->gateway->settings);
    state->publish = PUBLISH_PR;
    return call_publish(call, state);
}

/* Unlike a fork, it goes on with the branch and the pull requests. */
static bool resume_snapshot(Call *call, Order *order) {
    StoredSnapshot snapshot;
    const char **id = &order->origin.snapshot;
    if (!call_string(call, "snapshot", true, ID_MAX_BYTES, id) ||
        !access_snapshot(call, *id, MAY_PROMPT) ||
        !snapshot_select(call->gateway->database, *id, call->arena, &snapshot, &call->err)) {
        call->field = "snapshot";
        return false;
    }
    const SessionState *then = call_take_files(call, &snapshot, &order->state);
    if (!then) {
        return false;
    }
    order->state = session_like(then);
    order->state.branch = then->branch;
    order->state.checkouts = then->checkouts;
    session_take_files(&order->state, then, call->arena);
    order->state.head = order->state.message_count = then->head;
    order->state.turn = order->state.turn_count = then->turn;
    order->origin.forks = true;
    order->resumed = snapshot.session;
    return true;
}

static bool read_update(Call *call, Order *order) {
    const SessionState *state = &order->state;
    bool resumes = has(call, "snapshot") && !has(call, "session_id");
    if (!call_text(call, "feedback", true, PROMPT_MAX_BYTES, &order->input.prompt) ||
        !(resumes ? resume_snapshot(call, order)
                  : refuse_any(call, STRINGS("snapshot"), "cannot go with `session_id`") &&
                        call_string(call, "session_id", true, ID_MAX_BYTES, &order->session) &&
                        load_session(call, order->session, &state))) {
        return false;
    }
    return session_pushes(state) ||
           refuse(call, resumes ? "snapshot" : "session_id",
                  "is of a session that does not push, so it has no pull request to update");
}

static const struct {
    const char *kind;
    bool (*read)(Call *call, Order *order);
} KINDS[] = {
    {TASK_SETUP_SANDBOX, read_setup},
    {TASK_RUN_COMMAND, read_command},
    {TASK_CODING_AGENT, read_coding},
    {TASK_UPDATE_PR, read_update},
};

static bool read_order(Call *call, const char *kind, Order *order) {
    TaskInput *input = &order->input;
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (text_equal(kind, KINDS[i].kind)) {
            return call_int(call, "deadline_s", (Range){1, TASK_DEADLINE_MAX_S},
                            &input->deadline_s) &&
                   call_callback_url(call, &input->callback_url) && KINDS[i].read(call, order);
        }
    }
    return fail(&call->err, ERR_NOT_FOUND, "there is no such kind of task");
}

bool task_check(Call *call, const char *kind) {
    Order order = {0};
    if (!read_order(call, kind, &order) ||
        (!order.session && !call_session_terms(call, &order.state, &(const char *){0}))) {
        return false;
    }
    OWNED(Keyring) keyring = order.session
                                 ? session_keyring(call->gateway, order.session, &call->err)
                                 : state_keyring(call->gateway, "", &order.state, &call->err);
    Slice text = json_dump_in(call->arena, call->body);
    return keyring && (slice_equal(scrub(keyring->redactor, call->arena, text), text) ||
                       fail(&call->err, ERR_INVALID, "holds a secret's value; use its $NAME") ||
                       call_refuse(call, NULL));
}

static bool renew_reach(Call *call, const char *session, TaskInput *input) {
    StoredSession stored;
    if (!session_select(call->gateway->database, session, call->arena, &stored, &call->err)) {
        return false;
    }
    SessionState state = *stored.state;
    /* A webhook has given these less than their owner holds. */
    if (state.untrusted || text_equal(stored.owner, FORGE_USER)) {
        return true;
    }
    if (!access_record_common_repos(call, stored.owner, &state)) {
        return false;
    }
    input->sets_reach = true;
    input->repo_patterns = state.repo_patterns;
    input->forge_login = state.forge_login;
    return true;
}

Creation task_session(const Creation *run, Arena *arena) {
    return (Creation){id_make(arena, "ses", sha256(slice_of(run->id))), run->user,
                      run->fingerprint};
}

static bool make_session(Call *call, const Creation *run, const Creation *own, Order *order) {
    const Settings *settings = call->gateway->settings;
    PgPool *database = call->gateway->database;
    Backlog limits = {settings->backlog, settings->user_backlog};
    return run_check_backlog(database, run, limits, &call->err) &&
           create_session(call, own, &order->state, order->origin) &&
           (!order->resumed || threads_inherit(database, own->id, order->resumed, &call->err));
}

bool task_start(Call *call, const char *kind, const Creation *run, Slice asked,
                const char **session) {
    Order order = {{.by = call->caller.user, .asked = asked}};
    TaskInput *input = &order.input;
    Creation own = task_session(run, call->arena);
    if (!read_order(call, kind, &order) ||
        !(order.session ? renew_reach(call, order.session, input)
                        : make_session(call, run, &own, &order))) {
        return false;
    }
    *session = order.session ? order.session : own.id;
    Slice command = slice_of(input->command);
    if (!(command.len ? call_redact(call, *session, &command, &input->typed)
                      : call_redact(call, *session, &input->prompt, NULL))) {
        return false;
    }
    if (asked.len && !call_redact(call, *session, &input->asked, NULL)) {
        return false;
    }
    input->command = command.data;
    Slice title = slice_first_line(command.len ? command : input->prompt);
    return start_run(call, run,
                     &(NewRun){*session, kind, wire_encode_in(call->arena, &WIRE_TASK_INPUT, input),
                               arena_text(call->arena, utf8_head(title, TITLE_FROM_PROMPT_BYTES))});
}

bool post_task(Call *call) {
    Creation run;
    const char *session = NULL;
    if (!call_creation(call, "run", &run) ||
        !task_start(call, basename(call->http->message.path), &run, S(""), &session)) {
        return false;
    }
    http_set_header(call->http, "Location", arena_printf(call->arena, "/v1/runs/%s", run.id));
    http_respond_json(call->http, 202,
                      json_pack("{ss ss}", "run_id", run.id, "session_id", session));
    return true;
}

bool get_callback_secret(Call *call) {
    if (!call->caller.writes) {
        return fail(&call->err, ERR_FORBIDDEN, "this key lacks the scope `write`");
    }
    if (!call->gateway->keys.count) {
        return fail(&call->err, ERR_MISCONFIGURED, "the gateway has no ENCRYPTION_KEY");
    }
    Digest key = callback_key(call->gateway->keys.items, call->caller.user);
    SCOPED(Buf) secret = {0};
    buf_add(&secret, S("whsec_"));
    base64_encode(&secret, digest_slice(&key));
    http_respond_json(call->http, 200, json_pack("{ss}", "secret", buf_text(&secret)));
    return true;
}
