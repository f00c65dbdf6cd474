/*
 * `outboard gitlab setup`. With an owner's token, which is used once, it gives a group or a project
 * what Outboard needs there. What the environment has already is kept, so it can be run again.
 */
#include "services/shared/gitlab.h"
#include "common/crypto/encoding.h"
#include "common/crypto/hash.h"
#include "common/io/file.h"
#include "services/cli/commands/commands.h"
#include "services/shared/github_app.h"
#include "services/shared/oauth.h"
#include "services/shared/repo.h"

#include <inttypes.h>
#include <string.h>

#define DEFAULT_OUTPUT "gitlab.env"
#define HOSTED_URL "https://gitlab.com"
#define CALL_MS (30 * SECOND_MS)
#define PAGE_ITEMS 100
#define PAGES_MAX 100
/* GitLab allows a year at most, unless its admin has said otherwise. */
#define TOKEN_LIFE_MS (364 * DAY_MS)
#define RATE_LIMIT_WAITS_MAX 5

typedef struct {
    const Settings *settings;
    const char *server;
    const char *owners_token;
    const char *name;
    const char *path; /* This is where the API has the group or the project. */
    bool is_group;
    const char *hook_url;
    const char *hook_secret;
    bool secret_is_new; /* No hook has it yet, so it may still change its kind. */
    Buf variables;      /* These are new, and are to be saved. */
    HttpClient *http;
    Arena *arena;
} GitlabSetup;

/* Steals `body`. A refusal that may be for want of a role or a plan is ERR_NOT_FOUND. */
static json_t *call_api(const GitlabSetup *setup, const char *method, const char *path,
                        json_t *body, Error *err) {
    Arena *arena = setup->arena;
    OWNED(json_t) sent = body;
    HttpCall call = {method, arena_printf(arena, "%s" GITLAB_API_PATH "%s", setup->server, path),
                     STRINGS("Content-Type: application/json",
                             arena_printf(arena, "Authorization: Bearer %s", setup->owners_token)),
                     sent ? json_dump_in(arena, sent) : S(""), CALL_MS};
    for (int waits = 0;; waits++) {
        SCOPED(HttpReply) reply = {0};
        if (!http_call(setup->http, &call, &reply, err)) {
            return error_wrap_null(err, "no answer from %s", setup->server);
        }
        if (reply.status == 429 && waits < RATE_LIMIT_WAITS_MAX) {
            int64_t wait_ms = http_retry_after_ms(&reply);
            if (!fiber_sleep(wait_ms ? min_int(wait_ms, HOUR_MS) : MINUTE_MS, err)) {
                return NULL;
            }
            continue;
        }
        OWNED(json_t) answer = json_parse_repairing(buf_slice(&reply.body), IGNORE_ERROR);
        if (http_reply_ok(&reply) && answer) {
            return STEAL(answer);
        }
        bool is_withheld = reply.status == 400 || reply.status == 403 || reply.status == 404;
        return fail_null(err, is_withheld ? ERR_NOT_FOUND : ERR_INVALID,
                         "GitLab answered HTTP %d: %.300s", reply.status,
                         answer ? json_dump_in(arena, answer).data : "no JSON");
    }
}

static json_t *list_all(const GitlabSetup *setup, const char *path, Error *err) {
    OWNED(json_t) all = json_array();
    size_t count = PAGE_ITEMS;
    for (int page = 1; page <= PAGES_MAX && count == PAGE_ITEMS; page++) {
        const char *paged =
            arena_printf(setup->arena, "%s%cper_page=%d&page=%d", path,
                         slice_contains(slice_of(path), S("?")) ? '&' : '?', PAGE_ITEMS, page);
        OWNED(json_t) items = call_api(setup, "GET", paged, NULL, err);
        if (!items) {
            return NULL;
        }
        count = json_array_size(items);
        json_array_extend(all, items);
    }
    return STEAL(all);
}

static bool keep(GitlabSetup *setup, const char *variable, const char *value, Error *err) {
    if (!*value || !slice_is_word(slice_of(value), "-_.+/=:")) {
        return fail(err, ERR_INVALID, "the value for %s is empty or has odd characters", variable);
    }
    buf_printf(&setup->variables, "%s=%s\n", variable, value);
    return true;
}

static bool find_target(GitlabSetup *setup, Error *err) {
    EACH (kind, STRINGS("groups", "projects")) {
        setup->path =
            arena_printf(setup->arena, "/%s/%s", *kind, url_escape(setup->name, setup->arena));
        setup->is_group = text_equal(*kind, "groups");
        OWNED(json_t) found = call_api(setup, "GET", setup->path, NULL, err);
        if (found || !error_is(err, ERR_NOT_FOUND)) {
            return found != NULL;
        }
    }
    return error_wrap(err, "%s has no group or project %s that this token can see", setup->server,
                      setup->name);
}

/* The owner's own token is never kept in its place, since it can do far more than is needed. */
static bool make_token(GitlabSetup *setup, Error *err) {
    if (*setup->settings->forges[FORGE_GITLAB].token) {
        show_line(PLAIN, "GITLAB_TOKEN is set, so no token was made.");
        return true;
    }
    const char *last_day = gitlab_date_in(TOKEN_LIFE_MS, setup->arena);
    json_t *wanted =
        json_pack("{ss s[ss] si ss}", "name", "Outboard", "scopes", "api", "write_repository",
                  "access_level", GITLAB_DEVELOPER, "expires_at", last_day);
    OWNED(json_t) made = call_api(
        setup, "POST", arena_printf(setup->arena, "%s/access_tokens", setup->path), wanted, err);
    if (!made) {
        return error_wrap(
            err,
            "no access token could be made, which takes an owner, and on GitLab.com a "
            "paid plan. Make an account for Outboard a Developer in %s, set "
            "GITLAB_TOKEN to a token of its own with the scope `api`, and run this again",
            setup->name);
    }
    show_line(GOOD, "Made an access token with the role Developer, which expires on %s.", last_day);
    return keep(setup, "GITLAB_TOKEN", json_text_at(made, "token"), err);
}

static json_t *write_hook(const GitlabSetup *setup, const char *hooks, int64_t id, Error *err) {
    bool signs = slice_starts_with(slice_of(setup->hook_secret), S(GITLAB_SIGNING_PREFIX));
    json_t *hook = json_pack("{ss ss ss}", "url", setup->hook_url, "name", "Outboard",
                             signs ? "signing_token" : "token", setup->hook_secret);
    EACH (events, STRINGS("push_events", "issues_events", "note_events", "merge_requests_events",
                          "pipeline_events")) {
        json_object_set_new(hook, *events, json_true());
    }
    return call_api(setup, id ? "PUT" : "POST",
                    id ? arena_printf(setup->arena, "%s/%" PRId64, hooks, id) : hooks, hook, err);
}

/* A server that cannot sign ignores a signing token, and then gets a secret token. */
static bool set_hook(GitlabSetup *setup, const char *holder, Error *err) {
    const char *hooks = arena_printf(setup->arena, "%s/hooks", holder);
    OWNED(json_t) present = list_all(setup, hooks, err);
    int64_t id = 0;
    JSON_EACH (hook, present) {
        id = text_equal(json_text_at(hook, "url"), setup->hook_url) ? json_int_at(hook, "id") : id;
    }
    OWNED(json_t) hook = present ? write_hook(setup, hooks, id, err) : NULL;
    if (!hook) {
        return false;
    }
    bool is_unsigned = slice_starts_with(slice_of(setup->hook_secret), S(GITLAB_SIGNING_PREFIX)) &&
                       !json_is_true(json_at(hook, "signing_token_present"));
    if (is_unsigned && !setup->secret_is_new) {
        return fail(err, ERR_INVALID,
                    "GITLAB_WEBHOOK_SECRET is a signing token, but this GitLab cannot sign");
    }
    if (is_unsigned) {
        setup->hook_secret = random_hex(setup->arena);
        OWNED(json_t) again = write_hook(setup, hooks, json_int_at(hook, "id"), err);
        if (!again) {
            return false;
        }
        show_line(PLAIN, "This GitLab cannot sign webhooks, so they carry a secret token.");
    }
    bool is_owed = setup->secret_is_new;
    setup->secret_is_new = false;
    return !is_owed || keep(setup, "GITLAB_WEBHOOK_SECRET", setup->hook_secret, err);
}

/* GitLab says no more than this when it will not call a private address. */
static bool explain_no_hook(const char *holder, Error *err) {
    bool is_private = strstr(err->message, "Invalid url given") != NULL;
    return error_wrap(err, "no webhook could be added to %s%s", holder,
                      is_private ? "; GitLab must be able to resolve OUTBOARD_PUBLIC_URL, and its "
                                   "admin must allow a private address under Outbound requests"
                                 : "");
}

/*
 * Only a paid plan sends a group's webhook, but the others may take one without a word. So each
 * project gets its own too, and the gateway knows an event that comes twice.
 */
static bool set_hooks(GitlabSetup *setup, Error *err) {
    bool is_taken = set_hook(setup, setup->path, err);
    if (!is_taken && !(setup->is_group && error_is(err, ERR_NOT_FOUND))) {
        return explain_no_hook(setup->name, err);
    }
    if (!setup->is_group) {
        show_line(GOOD, "%s sends its webhooks to %s.", setup->name, setup->hook_url);
        return true;
    }
    OWNED(json_t) projects = list_all(
        setup,
        arena_printf(
            setup->arena,
            "%s/projects?include_subgroups=true&with_shared=false&archived=false&simple=true",
            setup->path),
        err);
    JSON_EACH (project, projects) {
        if (!set_hook(setup,
                      arena_printf(setup->arena, "/projects/%" PRId64, json_int_at(project, "id")),
                      err)) {
            return explain_no_hook(json_text_at(project, "path_with_namespace"), err);
        }
    }
    if (projects) {
        show_line(
            GOOD,
            "Each project of %s (%zu) sends its webhooks to %s. Run this again for new ones%s.",
            setup->name, json_array_size(projects), setup->hook_url,
            is_taken ? ", unless you have a paid plan" : "");
    }
    return projects != NULL;
}

/* Only a server's admin can make an application through the API. */
static bool make_application(GitlabSetup *setup, const char *public_url, Error *err) {
    if (*setup->settings->gitlab_client_id) {
        return true;
    }
    const char *callback = sign_in_callback_url(public_url, SOURCE_GITLAB, setup->arena);
    json_t *wanted = json_pack("{ss ss ss sb}", "name", "Outboard", "redirect_uri", callback,
                               "scopes", GITLAB_SIGN_IN_SCOPES, "confidential", true);
    OWNED(json_t) made = call_api(setup, "POST", "/applications", wanted, err);
    if (!made && error_is(err, ERR_NOT_FOUND)) {
        show_line(PLAIN,
                  "Mentions start nothing until people can sign in. Add an application in your "
                  "group's settings, with the scope " GITLAB_SIGN_IN_SCOPES
                  " and the redirect URI %s. Then set "
                  "GITLAB_CLIENT_ID and GITLAB_CLIENT_SECRET.",
                  callback);
        return true;
    }
    if (!made) {
        return error_wrap(err, "no application could be made for signing in");
    }
    show_line(GOOD, "Made an application for signing in. OUTBOARD_ALLOWED_ORGS=gitlab:GROUP admits "
                    "a group's members.");
    return keep(setup, "GITLAB_CLIENT_ID", json_text_at(made, "application_id"), err) &&
           keep(setup, "GITLAB_CLIENT_SECRET", json_text_at(made, "secret"), err);
}

static bool provide(GitlabSetup *setup, Error *err) {
    const Settings *settings = setup->settings;
    const char *url = *settings->public_url
                          ? settings->public_url
                          : arena_printf(setup->arena, "http://%s", settings->listen);
    Digest key = random_digest();
    SCOPED(Buf) secret = {0};
    buf_add(&secret, S(GITLAB_SIGNING_PREFIX));
    base64_encode(&secret, digest_slice(&key));
    setup->secret_is_new = !*settings->gitlab_webhook_secret;
    setup->hook_secret = setup->secret_is_new ? arena_text(setup->arena, buf_slice(&secret))
                                              : settings->gitlab_webhook_secret;
    setup->hook_url = arena_printf(setup->arena, "%s" GITLAB_WEBHOOK_PATH, url);
    if (!find_target(setup, err) || !make_token(setup, err)) {
        return false;
    }
    if (url_is_loopback(url) && !url_is_loopback(setup->server)) {
        complain("GitLab cannot reach %s, so it gets no webhook; OUTBOARD_PUBLIC_URL sets it", url);
    } else if (!set_hooks(setup, err)) {
        return false;
    }
    return make_application(setup, url, err);
}

/* It takes the name alone, or the address of its page. */
static bool read_target(GitlabSetup *setup, Slice typed, Error *err) {
    const char *url = setup->settings->forges[FORGE_GITLAB].url;
    setup->server = *url ? url : HOSTED_URL;
    bool is_url = slice_contains(typed, S("://"));
    if (is_url && !(slice_take_prefix(&typed, slice_of(setup->server)) &&
                    slice_take_prefix(&typed, S("/")))) {
        return fail(err, ERR_USAGE, "that is not on %s; set GITLAB_URL to your own server",
                    setup->server);
    }
    if (is_url) {
        slice_take_prefix(&typed, S("groups/"));
    }
    typed = slice_head(typed, slice_find(typed, S("/-/")));
    slice_take_suffix(&typed, S("/"));
    slice_take_suffix(&typed, S(".git"));
    setup->name = arena_text(setup->arena, typed);
    if (!repo_group_valid(typed)) {
        return fail(err, ERR_USAGE,
                    "name a group or a project as its URL does, such as acme/backend");
    }
    return true;
}

static bool read_owners_token(GitlabSetup *setup, Error *err) {
    SCOPED(Buf) typed = {.limit = KIB};
    const char *prompt = arena_printf(
        setup->arena,
        "An owner's token for %s, with the scope `api` (it is not kept): ", setup->server);
    if (!(input_is_interactive() ? input_ask_secret(prompt, &typed, err)
                                 : input_read("-", &typed, err))) {
        return false;
    }
    Slice token = slice_trim(buf_slice(&typed));
    if (!token.len || !text_is_visible(token)) {
        return fail(err, ERR_USAGE, "give an owner's token for %s on standard input",
                    setup->server);
    }
    setup->owners_token = arena_text(setup->arena, token);
    return true;
}

/* GitLab tells a token once, so what has been made is saved even if a later part has failed. */
static bool save(GitlabSetup *setup, const char *output, Buf *text, Error *err) {
    if (!setup->variables.len) {
        return true;
    }
    if (text->len && !slice_ends_with(buf_slice(text), S("\n"))) {
        buf_add_byte(text, '\n');
    }
    if (!slice_contains(buf_slice(text), S("GITLAB_URL="))) {
        buf_printf(text, "GITLAB_URL=%s\n", setup->server);
    }
    buf_add(text, buf_slice(&setup->variables));
    if (!file_replace(output, buf_slice(text), 0600, FILE_SURVIVES_POWER_LOSS, err)) {
        return false;
    }
    show_line(GOOD, "The new variables are in %s. Start Outboard with them.", output);
    return true;
}

/* Variables that are saved but not set would be made anew, and the running ones would stop working.
 */
static bool read_output(const Settings *settings, const char *output, Buf *text, Error *err) {
    if (!path_stat(output, NULL)) {
        return file_replace(output, S(""), 0600, FILE_SURVIVES_CRASH, err) &&
               path_remove(output, err);
    }
    if (!file_read(output, text, err)) {
        return false;
    }
    const char *const SAVED[][2] = {{"GITLAB_TOKEN=", settings->forges[FORGE_GITLAB].token},
                                    {"GITLAB_WEBHOOK_SECRET=", settings->gitlab_webhook_secret},
                                    {"GITLAB_CLIENT_ID=", settings->gitlab_client_id}};
    for (size_t i = 0; i < COUNT_OF(SAVED); i++) {
        if (!*SAVED[i][1] && slice_contains(buf_slice(text), slice_of(SAVED[i][0]))) {
            return fail(err, ERR_INVALID,
                        "%s has variables that are not set here; export them to go on with them, "
                        "or choose another file with --output",
                        output);
        }
    }
    return true;
}

bool command_gitlab(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    const char *output = options->output ? options->output : DEFAULT_OUTPUT;
    if (!text_equal(options->words.items[0], "setup")) {
        return fail(err, ERR_USAGE, "the only action is `setup`");
    }
    OWNED(HttpClient) http = http_client_new();
    SCOPED(Buf) saved = {0};
    GitlabSetup setup = {&invocation->settings, .http = http, .arena = &invocation->settings.arena};
    if (!invocation_load(invocation, err) ||
        !read_target(&setup, slice_of(options->words.items[1]), err) ||
        !read_output(setup.settings, output, &saved, err) || !read_owners_token(&setup, err)) {
        return false;
    }
    bool is_provided = provide(&setup, err);
    bool is_saved = save(&setup, output, &saved, err);
    buf_free(&setup.variables);
    return is_provided && is_saved;
}
