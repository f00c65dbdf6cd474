/*
 * The checklist of what is not set up yet. It says "ok" only for what has been seen to work. It
 * names variables, and never shows a secret's value.
 */
#include "proto/api/preview.h"
#include "proto/messages/queries.h"
#include "services/gateway/auth/providers.h"
#include "services/gateway/routes/handlers.h"
#include "services/gateway/triggers/connectors/list.h"
#include "services/gateway/triggers/webhooks.h"
#include "services/shared/github_app.h"

#define PROVIDER_WAIT_MS (5 * SECOND_MS)

#define OK "ok"
#define MISSING "missing"
#define FAILED "failed"
#define UNTRIED "untried"

typedef struct {
    const char *status;
    const char *detail;
    const char *remedy;
} Finding;

typedef struct {
    Gateway *gateway;
    const Settings *settings;
    json_t *roster;
    Arena *arena;
} Doctor;

static bool has_role(const json_t *worker, const char *role) {
    return text_equal(json_text_at(worker, "role"), role);
}

static int count_workers(const Doctor *doctor, const char *role) {
    int count = 0;
    JSON_EACH_MEMBER (name, about, doctor->roster) {
        count += has_role(about, role);
    }
    return count;
}

static Finding finding_of(const Doctor *doctor, const Error *err, const char *remedy) {
    const char *detail = arena_text(doctor->arena, slice_of(err->message));
    return error_is(err, ERR_UNTRIED) ? (Finding){UNTRIED, detail}
                                      : (Finding){FAILED, detail, remedy};
}

static Finding ask(const Doctor *doctor, const QueryType *type, const char *to_set_up) {
    Error err;
    const CheckResult *result = query_ask(&doctor->gateway->queries, type, NULL,
                                          deadline_in(PROVIDER_WAIT_MS), doctor->arena, &err);
    if (!result) {
        return finding_of(doctor, &err,
                          "mend that and restart Outboard; `outboard doctor` tries it more fully");
    }
    return result->missing ? (Finding){MISSING, result->detail, to_set_up}
                           : (Finding){OK, result->detail};
}

static Finding check_model(const Doctor *doctor) {
    return ask(doctor, &QUERY_MODEL_CHECK,
               "start Outboard with ANTHROPIC_API_KEY or OPENAI_API_KEY, or with OPENAI_BASE_URL "
               "and OUTBOARD_MODEL=openai/ID for a server of your own");
}

static Finding check_forge(const Doctor *doctor) {
    return ask(doctor, &QUERY_FORGE_CHECK,
               "run `outboard github setup` or `outboard gitlab setup`, or set GITHUB_TOKEN, or "
               "GITEA_URL and GITEA_TOKEN");
}

static Finding check_workers(const Doctor *doctor) {
    EACH (role, STRINGS(SCHEDULER_ROLE, DRIVER_ROLE, GITHUB_ROLE)) {
        if (count_workers(doctor, *role) == 0) {
            return (Finding){FAILED, arena_printf(doctor->arena, "no %s worker is running", *role),
                             arena_printf(doctor->arena,
                                          "start outboard-%s; if it stops, its log says why",
                                          *role)};
        }
    }
    return (Finding){OK, "a worker of each kind is running"};
}

static Finding check_sandboxes(const Doctor *doctor) {
    const char *remedy = "run `outboard doctor` where the driver runs";
    int64_t capacity = 0;
    const char *untried = NULL;
    JSON_EACH_MEMBER (name, about, doctor->roster) {
        const char *fault = json_text_at(about, "fault");
        if (*fault) {
            return (Finding){FAILED, arena_printf(doctor->arena, "%s: %s", name, fault), remedy};
        }
        capacity += json_int_at(about, "capacity");
        if (has_role(about, DRIVER_ROLE) && !json_is_true(json_at(about, ROSTER_TRIED))) {
            untried = name;
        }
    }
    if (!capacity) {
        return (Finding){FAILED, "no driver is running to start them", remedy};
    }
    if (untried) {
        return (Finding){UNTRIED, arena_printf(doctor->arena, "%s is running none", untried),
                         remedy};
    }
    return (Finding){
        OK, arena_printf(doctor->arena, "drivers have room for %d sandboxes", (int)capacity)};
}

static const json_t *marks_of(const json_t *worker, const char *variable) {
    return json_object_get(json_at(worker, ROSTER_KEYS), variable);
}

/* Returns the name of a worker that cannot open what is sealed under the key with this mark. */
static const char *find_without(const Doctor *doctor, const char *variable, const json_t *mark) {
    JSON_EACH_MEMBER (name, about, doctor->roster) {
        const json_t *marks = marks_of(about, variable);
        bool opens = !marks;
        JSON_EACH (item, marks) {
            opens |= json_equal(item, mark);
        }
        if (!opens) {
            return name;
        }
    }
    return NULL;
}

static Finding check_key(const Doctor *doctor, const char *variable, const char *role) {
    const char *remedy = "set ENCRYPTION_KEY on gateways and schedulers, OUTBOARD_DRIVER_KEY on "
                         "schedulers and drivers, and OUTBOARD_GITHUB_KEY on schedulers and GitHub "
                         "workers; make each with `openssl rand -hex 32`";
    JSON_EACH_MEMBER (name, about, doctor->roster) {
        if (!has_role(about, role) && !has_role(about, SCHEDULER_ROLE)) {
            continue;
        }
        const json_t *sealing = json_array_get(marks_of(about, variable), 0);
        if (!sealing) {
            return (Finding){MISSING, "a service lacks a key, so sessions cannot be given secrets",
                             remedy};
        }
        bool seals = has_role(about, SCHEDULER_ROLE) || has_role(about, GATEWAY_ROLE);
        const char *other = seals ? find_without(doctor, variable, sealing) : NULL;
        if (other) {
            return (Finding){
                FAILED,
                arena_printf(doctor->arena, "%s and %s differ in %s", name, other, variable),
                remedy};
        }
    }
    return (Finding){OK, "the services have the same keys"};
}

static Finding check_secrets(const Doctor *doctor) {
    const char *const SHARED_WITH_SCHEDULERS[][2] = {{"ENCRYPTION_KEY", GATEWAY_ROLE},
                                                     {"OUTBOARD_DRIVER_KEY", DRIVER_ROLE},
                                                     {"OUTBOARD_GITHUB_KEY", GITHUB_ROLE}};
    Finding finding = {OK};
    for (size_t i = 0; i < COUNT_OF(SHARED_WITH_SCHEDULERS) && text_equal(finding.status, OK);
         i++) {
        finding = check_key(doctor, SHARED_WITH_SCHEDULERS[i][0], SHARED_WITH_SCHEDULERS[i][1]);
    }
    if (text_equal(finding.status, OK) && count_workers(doctor, SCHEDULER_ROLE) == 0) {
        return (Finding){UNTRIED, "no scheduler is running to compare keys with"};
    }
    return finding;
}

/*
 * Asks for one of our own URLs from outside, and looks for `sign` in the reply. A gateway may have
 * no way to its own public address, and a proxy may ask it to log in; neither proves anything.
 */
static Finding check_leads_here(const Doctor *doctor, const char *url, const char *sign,
                                Finding well, const char *remedy) {
    OWNED(HttpClient) http = http_client_new();
    SCOPED(HttpReply) reply = {0};
    Error err;
    if (!http_call(http, &(HttpCall){.url = url, .timeout_ms = PROVIDER_WAIT_MS}, &reply, &err)) {
        return (Finding){
            UNTRIED,
            arena_printf(doctor->arena, "the gateway cannot reach %s: %s", url, err.message),
            remedy};
    }
    if (slice_contains(buf_slice(&reply.body), slice_of(sign))) {
        return well;
    }
    bool guarded = reply.status / 100 == 3 || reply.status == 401 || reply.status == 403;
    return (Finding){guarded ? UNTRIED : FAILED,
                     arena_printf(doctor->arena, "something other than Outboard answers %d at %s",
                                  reply.status, url),
                     remedy};
}

static Finding check_tunnels(const Doctor *doctor) {
    if (count_workers(doctor, DRIVER_ROLE) == 0) {
        return (Finding){UNTRIED, "no driver is running to serve them"};
    }
    Deadline deadline = deadline_in(PROVIDER_WAIT_MS);
    JSON_EACH_MEMBER (name, about, doctor->roster) {
        if (has_role(about, DRIVER_ROLE) &&
            !tunnels_await(doctor->gateway->tunnels, name, deadline)) {
            return (Finding){
                FAILED, arena_printf(doctor->arena, "%s has no tunnel to this gateway", name),
                "give it the same OUTBOARD_TUNNEL_KEY; its log says what else is wrong"};
        }
    }
    return (Finding){OK};
}

static Finding check_previews(const Doctor *doctor) {
    const Site *site = &doctor->gateway->site;
    Error err;
    if (!tunnels_check_enabled(doctor->gateway->tunnels, &err)) {
        return (Finding){MISSING, "there are no previews, terminals or file transfers",
                         arena_text(doctor->arena, slice_of(err.message))};
    }
    if (!url_is_loopback(site->url) && text_equal(doctor->settings->preview_domain, "localhost")) {
        return (Finding){MISSING, "previews are below localhost, which other machines cannot reach",
                         "set OUTBOARD_PREVIEW_DOMAIN to a domain whose subdomains lead here"};
    }
    Finding tunnels = check_tunnels(doctor);
    if (!text_equal(tunnels.status, OK)) {
        return tunnels;
    }
    const char *session = id_make(doctor->arena, "ses", random_digest());
    return check_leads_here(doctor,
                            preview_origin(site->preview_base, session, S("3000"), doctor->arena),
                            "This preview is private",
                            (Finding){OK, arena_printf(doctor->arena, "they are served below %s",
                                                       doctor->settings->preview_domain)},
                            "have every name below OUTBOARD_PREVIEW_DOMAIN lead to the gateway");
}

static Finding check_public_url(const Doctor *doctor) {
    const Site *site = &doctor->gateway->site;
    if (!*doctor->settings->public_url) {
        return (Finding){MISSING, arena_printf(doctor->arena, "links lead to %s", site->url),
                         "set OUTBOARD_PUBLIC_URL to where people and the forge reach Outboard"};
    }
    if (!site->https && !url_is_loopback(site->url)) {
        return (Finding){
            FAILED, "OUTBOARD_PUBLIC_URL is not https, so cookies and codes travel in the clear",
            "put a proxy with TLS before the gateway, and give its URL"};
    }
    return check_leads_here(
        doctor, arena_printf(doctor->arena, "%s/v1/auth/providers", site->url), "{\"providers\":[",
        (Finding){OK, arena_printf(doctor->arena, "links lead to %s", site->url)},
        "have OUTBOARD_PUBLIC_URL lead to the gateway");
}

static Finding check_sign_in(const Doctor *doctor) {
    const IdentityProviders *providers = doctor->gateway->providers;
    if (providers->configured.count == 0) {
        return (Finding){
            MISSING, "no provider is set up; `outboard login` prints a link for an admin",
            "for a team, set GITHUB_CLIENT_ID, GITLAB_CLIENT_ID, VERCEL_CLIENT_ID or OIDC_ISSUER"};
    }
    SCOPED(Buf) details = {0};
    const char *status = OK;
    EACH (provider, providers->configured) {
        Error err;
        const char *proven = provider_check(provider, doctor->arena, &err);
        if (!proven && !error_is(&err, ERR_UNTRIED)) {
            return finding_of(doctor, &err,
                              "mend that, and restart Outboard if a variable changes");
        }
        status = proven ? status : UNTRIED;
        buf_printf(&details, "%s%s%s", details.len ? "; " : "",
                   proven ? "" : "not tried: ", proven ? proven : err.message);
    }
    if (allow_list_is_empty(&providers->allowed)) {
        return (Finding){MISSING, "nobody may sign in yet",
                         "set OUTBOARD_ALLOWED_USERS, _DOMAINS or _ORGS"};
    }
    return (Finding){status, arena_text(doctor->arena, buf_slice(&details))};
}

static Finding check_webhooks(const Doctor *doctor) {
    const char *source = source_first_set_up(doctor->settings);
    if (!source) {
        return (Finding){MISSING, "comments and labels on the forge start nothing",
                         "run `outboard github setup` or `outboard gitlab setup`, or set "
                         "GITHUB_WEBHOOK_SECRET or "
                         "GITEA_WEBHOOK_SECRET"};
    }
    if (*doctor->settings->gitlab_webhook_secret && !*doctor->settings->gitlab_client_id) {
        return (Finding){MISSING,
                         "nobody can connect a GitLab account, so mentions there start nothing",
                         "set GITLAB_CLIENT_ID and GITLAB_CLIENT_SECRET; `outboard gitlab setup` "
                         "has the steps"};
    }
    const char *url =
        arena_printf(doctor->arena, "%s/v1/webhooks/%s", doctor->gateway->site.url, source);
    if (!doctor->gateway->webhook_verified) {
        return (Finding){UNTRIED,
                         arena_printf(doctor->arena,
                                      "no signed one has come to %s since this gateway started",
                                      url),
                         "have the forge send one, or send an earlier one again"};
    }
    return (Finding){OK, arena_printf(doctor->arena, "signed ones arrive at %s", url)};
}

static Finding check_connector(const Doctor *doctor, const char *source) {
    const Connector *connector = connector_find(source);
    ConnectorState *state = connector_state(doctor->gateway, connector);
    const char *remedy = arena_printf(doctor->arena, "run `outboard %s setup`", source);
    Error err;
    const char *shown = connector->check((ConnectorCall){state, doctor->arena, &err});
    if (!shown && error_is(&err, ERR_NOT_SET_UP)) {
        return (Finding){
            MISSING, arena_printf(doctor->arena, "mentions in %s start nothing", connector->name),
            remedy};
    }
    if (!shown) {
        return finding_of(doctor, &err, "mend that, and restart Outboard if a variable changes");
    }
    if (!state->heard && !state->sockets) {
        return (Finding){UNTRIED,
                         arena_printf(doctor->arena,
                                      "%s, but no event has come since this gateway started",
                                      shown),
                         "mention the app there"};
    }
    return (Finding){OK, shown};
}

static Finding check_slack(const Doctor *doctor) {
    return check_connector(doctor, SOURCE_SLACK);
}

static Finding check_linear(const Doctor *doctor) {
    return check_connector(doctor, SOURCE_LINEAR);
}

typedef struct {
    const char *name;
    Finding (*examine)(const Doctor *doctor);
    bool required; /* No agent works without it. */
    const Doctor *doctor;
    Finding finding;
} DoctorCheck;

static void run_check(void *arg) {
    DoctorCheck *check = arg;
    check->finding = check->examine(check->doctor);
}

bool get_doctor(Call *call) {
    OWNED(json_t) roster = roster_read(call->gateway->queue, call->err);
    if (!roster) {
        return false;
    }
    Doctor doctor = {call->gateway, call->gateway->settings, roster, call->arena};
    DoctorCheck checks[] = {
        {"workers", check_workers, true}, {"sandboxes", check_sandboxes, true},
        {"model", check_model, true},     {"forge", check_forge},
        {"secrets", check_secrets},       {"previews", check_previews},
        {"public-url", check_public_url}, {"sign-in", check_sign_in},
        {"webhooks", check_webhooks},     {"slack", check_slack},
        {"linear", check_linear},
    };
    FiberGroup checking = {0};
    for (DoctorCheck *check = checks; check < checks + COUNT_OF(checks); check++) {
        check->doctor = &doctor;
        group_spawn(&checking, run_check, check);
    }
    group_join(&checking, NO_DEADLINE);
    json_t *items = json_array();
    for (const DoctorCheck *check = checks; check < checks + COUNT_OF(checks); check++) {
        JsonMember members[] = {
            {"name", json_string(check->name)},
            {"status", json_string(check->finding.status)},
            {"required", json_boolean(check->required)},
            {"detail", json_text(slice_of(check->finding.detail))},
            {"remedy", json_text_or_null(check->finding.remedy)},
        };
        json_array_append_new(items, JSON_FROM(members));
    }
    return respond_json(call, 200, json_pack("{so}", "checks", items));
}
