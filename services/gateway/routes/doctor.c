/* The checklist of what is not set up yet. It names variables, and never shows a secret's value. */
#include "common/queue/roster.h"
#include "proto/github_app.h"
#include "proto/operator.h"
#include "proto/queries.h"
#include "services/gateway/routes/routes.h"

#define PROVIDER_WAIT_MS (5 * SECOND_MS)

#define OK "ok"
#define MISSING "missing"
#define FAILED "failed"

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
} Exam;

/* How many workers have the role and, unless `member` is NULL, say something true under it. */
static int count_workers(const Exam *exam, const char *role, const char *member) {
    int count = 0;
    const char *name = NULL;
    json_t *about = NULL;
    json_object_foreach (exam->roster, name, about) {
        const json_t *said = member ? json_at(about, member) : json_true();
        count += text_equal(json_text_at(about, "role"), role) && said && !json_is_false(said);
    }
    return count;
}

static Finding ask(const Exam *exam, const QueryType *type, const char *to_set_up) {
    Error err;
    const CheckResult *result = query_ask(&exam->gateway->queries, type, NULL,
                                          deadline_in(PROVIDER_WAIT_MS), exam->arena, &err);
    if (!result) {
        return (Finding){FAILED, arena_text(exam->arena, slice_of(err.message)),
                         "mend that and restart Outboard; `outboard doctor` tries it more fully"};
    }
    return result->missing ? (Finding){MISSING, result->detail, to_set_up}
                           : (Finding){OK, result->detail};
}

static Finding check_model(const Exam *exam) {
    return ask(exam, &QUERY_MODEL_CHECK,
               "start Outboard with ANTHROPIC_API_KEY or OPENAI_API_KEY, or with OPENAI_BASE_URL "
               "and OUTBOARD_MODEL=openai/ID for a server of your own");
}

static Finding check_forge(const Exam *exam) {
    return ask(exam, &QUERY_FORGE_CHECK,
               "run `outboard github setup`, or set GITHUB_TOKEN, or GITEA_URL and GITEA_TOKEN");
}

static Finding check_workers(const Exam *exam) {
    EACH (role, STRINGS(SCHEDULER_ROLE, DRIVER_ROLE, GITHUB_ROLE)) {
        if (count_workers(exam, *role, NULL) == 0) {
            return (Finding){FAILED, arena_printf(exam->arena, "no %s worker is running", *role),
                             arena_printf(exam->arena,
                                          "start outboard-%s; if it stops, its log says why",
                                          *role)};
        }
    }
    return (Finding){OK, "a worker of each kind is running"};
}

/* A driver tries its provider before it joins the roster. */
static Finding check_sandboxes(const Exam *exam) {
    const char *remedy = "run `outboard doctor` where the driver runs";
    int64_t capacity = 0;
    const char *name = NULL;
    json_t *about = NULL;
    json_object_foreach (exam->roster, name, about) {
        const char *fault = json_text_at(about, "fault");
        if (*fault) {
            return (Finding){FAILED, arena_printf(exam->arena, "%s: %s", name, fault), remedy};
        }
        capacity += json_int_at(about, "capacity");
    }
    return capacity ? (Finding){OK, arena_printf(exam->arena, "drivers have room for %d sandboxes",
                                                 (int)capacity)}
                    : (Finding){FAILED, "no driver is running to start them", remedy};
}

static Finding check_secrets(const Exam *exam) {
    bool keyed = exam->gateway->keys.count > 0;
    EACH (role, STRINGS(SCHEDULER_ROLE, DRIVER_ROLE, GITHUB_ROLE)) {
        keyed &= count_workers(exam, *role, ROSTER_KEYED) == count_workers(exam, *role, NULL);
    }
    return keyed ? (Finding){OK, "every service has its keys"}
                 : (Finding){MISSING, "a service lacks a key, so sessions cannot be given secrets",
                             "set ENCRYPTION_KEY on gateways and schedulers, OUTBOARD_DRIVER_KEY "
                             "on schedulers and drivers, and OUTBOARD_GITHUB_KEY on schedulers and "
                             "GitHub workers; make each with `openssl rand -hex 32`"};
}

static Finding check_previews(const Exam *exam) {
    const Site *site = &exam->gateway->site;
    Error err;
    if (!tunnels_check_enabled(exam->gateway->tunnels, &err)) {
        return (Finding){MISSING, "there are no previews, terminals or file transfers",
                         arena_text(exam->arena, slice_of(err.message))};
    }
    if (!url_is_loopback(site->url) && text_equal(exam->settings->preview_domain, "localhost")) {
        return (Finding){MISSING, "previews are below localhost, which other machines cannot reach",
                         "set OUTBOARD_PREVIEW_DOMAIN to a domain whose subdomains lead here"};
    }
    return (Finding){
        OK, arena_printf(exam->arena, "they are served below %s", exam->settings->preview_domain)};
}

static Finding check_public_url(const Exam *exam) {
    const Site *site = &exam->gateway->site;
    if (!*exam->settings->public_url) {
        return (Finding){MISSING, arena_printf(exam->arena, "links lead to %s", site->url),
                         "set OUTBOARD_PUBLIC_URL to where people and the forge reach Outboard"};
    }
    if (!site->https && !url_is_loopback(site->url)) {
        return (Finding){
            FAILED, "OUTBOARD_PUBLIC_URL is not https, so cookies and codes travel in the clear",
            "put a proxy with TLS before the gateway, and give its URL"};
    }
    return (Finding){OK, arena_printf(exam->arena, "links lead to %s", site->url)};
}

static Finding check_sign_in(const Exam *exam) {
    const Providers *providers = &exam->gateway->providers;
    SCOPED(Buf) labels = {0};
    EACH (provider, providers->configured) {
        buf_printf(&labels, "%s%s", labels.len ? ", " : "", provider->label);
    }
    if (!labels.len) {
        return (Finding){MISSING,
                         "no provider is set up; `outboard login` prints a link for an admin",
                         "for a team, set GITHUB_CLIENT_ID, VERCEL_CLIENT_ID or OIDC_ISSUER"};
    }
    if (allow_list_is_empty(&providers->allowed)) {
        return (Finding){MISSING, "nobody may sign in yet",
                         "set OUTBOARD_ALLOWED_USERS, _DOMAINS or _ORGS"};
    }
    return (Finding){OK, arena_printf(exam->arena, "people sign in with %s", labels.data)};
}

static Finding check_webhooks(const Exam *exam) {
    const Settings *settings = exam->settings;
    if (!*settings->github_webhook_secret && !*settings->gitea_webhook_secret) {
        return (Finding){MISSING, "comments and labels on the forge start nothing",
                         "run `outboard github setup`, or set GITHUB_WEBHOOK_SECRET or "
                         "GITEA_WEBHOOK_SECRET"};
    }
    return (Finding){OK, arena_printf(exam->arena, "they are taken at %s/v1/webhooks/%s",
                                      exam->gateway->site.url,
                                      *settings->github_webhook_secret ? "github" : "gitea")};
}

typedef struct {
    const char *name;
    Finding (*examine)(const Exam *exam);
    bool required; /* no agent works without it */
    const Exam *exam;
    Finding finding;
} Item;

static void run_check(void *arg) {
    Item *check = arg;
    check->finding = check->examine(check->exam);
}

bool get_doctor(Call *call) {
    OWNED(json_t) roster = roster_read(call->gateway->queue, &call->err);
    if (!roster) {
        return false;
    }
    Exam exam = {call->gateway, call->gateway->settings, roster, call->arena};
    Item checks[] = {
        {"workers", check_workers, true}, {"sandboxes", check_sandboxes, true},
        {"model", check_model, true},     {"forge", check_forge},
        {"secrets", check_secrets},       {"previews", check_previews},
        {"public-url", check_public_url}, {"sign-in", check_sign_in},
        {"webhooks", check_webhooks},
    };
    FiberGroup checking = {0};
    for (Item *check = checks; check < checks + COUNT_OF(checks); check++) {
        check->exam = &exam;
        group_spawn(&checking, run_check, check);
    }
    group_join(&checking, NO_DEADLINE);
    json_t *items = json_array();
    for (const Item *check = checks; check < checks + COUNT_OF(checks); check++) {
        JsonMember members[] = {
            {"name", json_string(check->name)},
            {"status", json_string(check->finding.status)},
            {"required", json_boolean(check->required)},
            {"detail", json_text(slice_of(check->finding.detail))},
            {"remedy", json_text_or_null(check->finding.remedy)},
        };
        json_array_append_new(items, JSON_FROM(members));
    }
    http_respond_json(call->http, 200, json_pack("{so}", "checks", items));
    return true;
}
