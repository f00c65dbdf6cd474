#include "services/github/forges/github/doctor.h"

#include "common/crypto/encoding.h"
#include "services/github/forges/github/auth.h"
#include "services/shared/github_app.h"

#include <inttypes.h>

#define SUBJECT "github"
/* Each costs a request, and the doctor waits two minutes. */
#define REPOSITORIES_MAX 100
#define BRANCHES_MS MINUTE_MS

typedef struct {
    Forges *forges;
    Arena *arena;
    CheckReport *report;
    Deadline deadline;
    int checked;
    bool partial;
    Buf unprotected;
} GithubDiagnosis;

static void warn(const GithubDiagnosis *diagnosis, const char *message) {
    Error warning;
    fail(&warning, ERR_WARNING, "%s", message);
    diagnosis->report(SUBJECT, NULL, &warning);
}

/* A GET, or a POST of `body`. */
static bool ask(const GithubDiagnosis *diagnosis, const char *bearer, const char *path,
                json_t *body, RestReply *reply) {
    Rest rest = github_rest(diagnosis->forges, bearer, diagnosis->arena);
    return rest_send(&rest, body ? "POST" : "GET", path, body, reply, IGNORE_ERROR);
}

static void check_permissions(const GithubDiagnosis *diagnosis, json_t *granted) {
    OWNED(json_t) allowed = github_app_permissions(true);
    SCOPED(Buf) excess = {0};
    const char *name = NULL;
    json_t *level = NULL;
    json_object_foreach (granted, name, level) {
        json_t *most = json_object_get(allowed, name);
        if (!most || !(json_equal(most, level) || text_equal(json_string_value(level), "read"))) {
            buf_printf(&excess, "%s%s: %s", excess.len ? ", " : "", name, json_text_at(level, ""));
        }
    }
    if (excess.len) {
        warn(diagnosis,
             arena_printf(diagnosis->arena,
                          "the App has permissions that Outboard does without: %s%s", excess.data,
                          json_at(granted, "workflows")
                              ? ". With `workflows`, an agent can change what your CI runs"
                              : ""));
    }
    EACH (needed, STRINGS("contents", "pull_requests")) {
        if (!text_equal(json_text_at(granted, *needed), "write")) {
            warn(diagnosis, arena_printf(diagnosis->arena,
                                         "the App cannot publish without %s: write", *needed));
        }
    }
}

static bool has_event(const json_t *events, const json_t *wanted) {
    bool found = false;
    for (size_t i = 0; i < json_array_size(events); i++) {
        found |= json_equal(json_array_get(events, i), wanted);
    }
    return found;
}

/* An App with no webhook, or one for pushes alone, is not meant to take requests. */
static void check_events(const GithubDiagnosis *diagnosis, const json_t *app) {
    OWNED(json_t) wanted = github_app_events();
    const json_t *events = json_at(app, "events");
    SCOPED(Buf) lacking = {0};
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        if (!has_event(events, json_array_get(wanted, i))) {
            buf_printf(&lacking, ", the event %s", json_text_at(json_array_get(wanted, i), ""));
        }
    }
    EACH (name, STRINGS("issues", "checks", "statuses", "actions")) {
        Slice level = json_slice_at(json_at(app, "permissions"), *name);
        bool writes = text_equal(*name, "issues");
        if (writes ? !slice_is(level, "write") : !level.len) {
            buf_printf(&lacking, ", %s: %s", *name, writes ? "write" : "read");
        }
    }
    if (lacking.len && json_array_size(events) > 1) {
        warn(diagnosis,
             arena_printf(diagnosis->arena, "for mentions, comments and checks, the App lacks %s",
                          lacking.data + 2));
    }
}

static void check_webhook(const GithubDiagnosis *diagnosis, const char *jwt) {
    const char *public_url = diagnosis->forges->settings->public_url;
    const char *wanted = arena_printf(diagnosis->arena, "%s" GITHUB_WEBHOOK_PATH, public_url);
    SCOPED(RestReply) hook = {0};
    if (*public_url && !url_is_loopback(public_url) &&
        ask(diagnosis, jwt, "/app/hook/config", NULL, &hook) &&
        !text_equal(json_text_at(hook.body, "url"), wanted)) {
        warn(diagnosis,
             arena_printf(diagnosis->arena, "the App's webhook goes to \"%s\", not to %s",
                          url_without_login(json_text_at(hook.body, "url"), diagnosis->arena),
                          wanted));
    }
}

static void check_branches(GithubDiagnosis *diagnosis, const char *token,
                           const json_t *repositories) {
    diagnosis->partial |= json_array_size(repositories) >= REPOSITORIES_MAX;
    for (size_t i = 0; i < json_array_size(repositories); i++) {
        const json_t *repository = json_array_get(repositories, i);
        const char *name = json_text_at(repository, "full_name");
        if (diagnosis->checked == REPOSITORIES_MAX || deadline_left_ms(diagnosis->deadline) == 0) {
            diagnosis->partial = true;
            return;
        }
        SCOPED(Buf) path = {0};
        buf_printf(&path, "/repos/%s/branches/", name);
        percent_encode(&path, json_slice_at(repository, "default_branch"));
        SCOPED(RestReply) branch = {0};
        if (json_is_true(json_at(repository, "archived"))) {
            continue;
        }
        if (!ask(diagnosis, token, path.data, NULL, &branch)) {
            diagnosis->partial |= branch.status != 404; /* An empty one has no branch. */
            continue;
        }
        diagnosis->checked++;
        if (!json_is_true(json_at(branch.body, "protected"))) {
            buf_printf(&diagnosis->unprotected, "%s%s", diagnosis->unprotected.len ? ", " : "",
                       name);
        }
    }
}

static void check_installation(GithubDiagnosis *diagnosis, const char *jwt, int64_t id) {
    const char *path =
        arena_printf(diagnosis->arena, "/app/installations/%" PRId64 "/access_tokens", id);
    SCOPED(RestReply) minted = {0};
    SCOPED(RestReply) listed = {0};
    ask(diagnosis, jwt, path, json_pack("{s{ss}}", "permissions", "contents", "read"), &minted);
    Slice token = json_slice_at(minted.body, "token");
    if (token.len && slice_is_word(token, GITHUB_TOKEN_MARKS) &&
        ask(diagnosis, token.data, "/installation/repositories?per_page=100", NULL, &listed)) {
        check_branches(diagnosis, token.data, json_at(listed.body, "repositories"));
    } else {
        diagnosis->partial = true;
    }
}

static void check_app(GithubDiagnosis *diagnosis) {
    const char *jwt = github_app_jwt(diagnosis->forges, diagnosis->arena, IGNORE_ERROR);
    SCOPED(RestReply) reply = {0};
    if (!jwt || !ask(diagnosis, jwt, "/app", NULL, &reply)) {
        return;
    }
    check_permissions(diagnosis, json_at(reply.body, "permissions"));
    check_events(diagnosis, reply.body);
    check_webhook(diagnosis, jwt);
    diagnosis->partial |= !ask(diagnosis, jwt, "/app/installations?per_page=100", NULL, &reply);
    if (json_is_array(reply.body) && json_array_size(reply.body) == 0) {
        warn(diagnosis, "the App is not installed anywhere yet");
    }
    for (size_t i = 0; i < json_array_size(reply.body) && deadline_left_ms(diagnosis->deadline);
         i++) {
        check_installation(diagnosis, jwt, json_int_at(json_array_get(reply.body, i), "id"));
    }
}

static void check_token(GithubDiagnosis *diagnosis) {
    const char *token = diagnosis->forges->settings->github_token;
    SCOPED(RestReply) listed = {0};
    if (slice_starts_with(slice_of(token), S("ghp_"))) {
        warn(diagnosis, "GITHUB_TOKEN is a classic token, which reaches all that its owner can; "
                        "`outboard github setup` makes an App with less power");
    }
    if (*token && ask(diagnosis, token, "/user/repos?per_page=100&sort=pushed", NULL, &listed)) {
        check_branches(diagnosis, token, listed.body);
    }
}

void github_diagnose(Forges *forges, Arena *arena, CheckReport *report) {
    GithubDiagnosis diagnosis = {forges, arena, report, deadline_in(BRANCHES_MS)};
    if (forges->app_key) {
        check_app(&diagnosis);
    } else {
        check_token(&diagnosis);
    }
    const char *extent = arena_printf(arena, "%d checked%s", diagnosis.checked,
                                      diagnosis.partial ? ", which is not all" : "");
    if (diagnosis.unprotected.len) {
        warn(&diagnosis, arena_printf(arena,
                                      "Outboard's credentials could push to unprotected "
                                      "default branches (%s): %s",
                                      extent, diagnosis.unprotected.data));
    } else if (diagnosis.checked) {
        report(SUBJECT, arena_printf(arena, "default branches are protected (%s)", extent), NULL);
    } else if (diagnosis.partial) {
        warn(&diagnosis, "GitHub did not say whether default branches are protected");
    }
    buf_free(&diagnosis.unprotected);
}
