/*
 * `outboard github setup`. GitHub makes an App from a manifest only when a signed-in browser posts
 * it, so this serves that form on loopback, and waits for the browser to come back with a code.
 */
#include "common/crypto/hash.h"
#include "common/http/server.h"
#include "common/io/file.h"
#include "services/cli/commands/commands.h"
#include "services/shared/github_app.h"

#include <inttypes.h>

#define DEFAULT_OUTPUT "github-app.env"
#define PATIENCE_MS HOUR_MS
#define CALL_MS (30 * SECOND_MS)

#define PAGE_OPENING \
    "<!doctype html>\n<html lang=en><meta charset=utf-8><title>Outboard's GitHub App</title>\n"

typedef struct {
    const Settings *settings;
    const char *output;
    const char *state; /* It guards both pages from other local users and from other sites. */
    const char *form_url;
    Slice manifest;
    HttpClient *http;
    const char *install_url; /* It is set once the App has been made. */
    Cond done;
    Arena *arena;
} Setup;

static Slice manifest_of(const Invocation *invocation, const char *own_url, Arena *arena) {
    const Options *options = &invocation->options;
    const Settings *settings = &invocation->settings;
    const char *url = *settings->public_url ? settings->public_url
                                            : arena_printf(arena, "http://%s", settings->listen);
    OWNED(json_t) manifest = json_pack(
        "{so so so s[o] sb so}", "name",
        json_text(slice_of(options->name ? options->name : "Outboard")), "url",
        json_text(slice_of(url)), "redirect_url", json_sprintf("%s/created", own_url),
        "callback_urls", json_text(slice_of(sign_in_callback_url(url, "github", arena))), "public",
        false, "default_permissions", github_app_permissions(options->org != NULL));
    if (url_is_loopback(url)) {
        complain("GitHub cannot reach %s, so the App gets no webhook; OUTBOARD_PUBLIC_URL sets it",
                 url);
    } else {
        json_object_update_new(manifest, json_pack("{s{so} so}", "hook_attributes", "url",
                                                   json_sprintf("%s" GITHUB_WEBHOOK_PATH, url),
                                                   "default_events", github_app_events()));
    }
    return json_dump_in(arena, manifest);
}

static void respond_form(const Setup *setup, HttpRequest *request) {
    SCOPED(Buf) page = {0};
    buf_add(&page, S(PAGE_OPENING "<form method=post action=\""));
    html_escape(&page, setup->form_url);
    buf_add(&page, S("\"><input type=hidden name=manifest value=\""));
    html_escape(&page, setup->manifest.data);
    buf_add(&page, S("\"><button autofocus>Create the App on GitHub</button></form>\n"));
    http_respond(request, 200, "text/html; charset=utf-8", buf_slice(&page));
}

/* Writes each value on one line, in a form that both a shell and compose read. */
static bool save(const Setup *setup, const json_t *app, Error *err) {
    static const char *const NAMES[][2] = {
        {"GITHUB_APP_PRIVATE_KEY", "pem"},
        {"GITHUB_CLIENT_ID", "client_id"},
        {"GITHUB_CLIENT_SECRET", "client_secret"},
        {"GITHUB_WEBHOOK_SECRET", "webhook_secret"},
    };
    SCOPED(Buf) text = {0};
    buf_printf(&text, "GITHUB_APP_ID=%" PRId64 "\n", json_int_at(app, "id"));
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        Slice value = slice_trim(json_slice_at(app, NAMES[i][1]));
        if (slice_contains(value, S("'"))) {
            return fail(err, ERR_INVALID, "GitHub's %s has a quote in it", NAMES[i][1]);
        }
        buf_printf(&text, "%s='", NAMES[i][0]);
        while (value.len) {
            buf_add(&text, slice_trim(slice_split(&value, '\n')));
            buf_add_text(&text, value.len ? "\\n" : "");
        }
        buf_add(&text, S("'\n"));
    }
    return file_replace(setup->output, buf_slice(&text), 0600, FILE_SURVIVES_POWER_LOSS, err);
}

static bool convert(Setup *setup, Slice code, Error *err) {
    Arena *arena = setup->arena;
    if (!code.len || !slice_is_word(code, "_-")) {
        return fail(err, ERR_INVALID, "GitHub sent no code");
    }
    HttpCall call = {"POST",
                     arena_printf(arena, "%s/app-manifests/%s/conversions",
                                  github_api_url(setup->settings, arena), code.data),
                     STRINGS("Accept: application/vnd.github+json"), .timeout_ms = CALL_MS};
    SCOPED(HttpReply) reply = {0};
    if (!http_call(setup->http, &call, &reply, err)) {
        return error_wrap(err, "no answer from GitHub");
    }
    OWNED(json_t) app = json_parse(buf_slice(&reply.body), IGNORE_ERROR);
    if (!http_reply_ok(&reply) || !*json_text_at(app, "pem")) {
        return fail(err, ERR_INVALID, "GitHub answered HTTP %d: %.300s", reply.status,
                    json_text_at(app, "message"));
    }
    if (!save(setup, app, err)) {
        return error_wrap(err, "the App was made, but its keys were not saved; make new ones on %s",
                          json_text_at(app, "html_url"));
    }
    setup->install_url = arena_printf(arena, "%s/installations/new", json_text_at(app, "html_url"));
    return true;
}

static void handle(HttpRequest *request, void *arg) {
    Setup *setup = arg;
    Error err;
    if (setup->install_url || !slice_is(http_query(request, "state"), setup->state)) {
        http_respond(request, 404, "text/plain", S("Open the address that the command printed.\n"));
    } else if (!text_equal(request->message.path, "/created")) {
        respond_form(setup, request);
    } else if (convert(setup, http_query(request, "code"), &err)) {
        SCOPED(Buf) page = {0};
        buf_add(&page, S(PAGE_OPENING "<p>The App is made. Now <a href=\""));
        html_escape(&page, setup->install_url);
        buf_add(&page, S("\">install it</a> on your repositories.\n"));
        http_respond(request, 200, "text/html; charset=utf-8", buf_slice(&page));
        cond_wake_all(&setup->done);
    } else {
        complain("%s; reload the page to try again", err.message);
        http_respond_problem(request, 502, &err, NULL);
    }
}

/* GitHub tells the keys once, so it must be sure beforehand that they can be kept. */
static bool check_output(const char *path, Error *err) {
    if (path_stat(path, NULL)) {
        return fail(err, ERR_INVALID, "%s exists; move it, or choose another with --output", path);
    }
    return file_replace(path, S(""), 0600, FILE_SURVIVES_CRASH, err) && path_remove(path, err);
}

bool command_github(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    Arena *arena = &invocation->settings.arena;
    if (!text_equal(options->words.items[0], "setup")) {
        return fail(err, ERR_USAGE, "the only action is `setup`");
    }
    if (!slice_is_word(slice_of(options->org), "_-")) {
        return fail(err, ERR_USAGE, "--org takes an organisation's name, as it is in its URL");
    }
    Digest state = random_digest();
    OWNED(HttpClient) http = http_client_new();
    Setup setup = {&invocation->settings, options->output ? options->output : DEFAULT_OUTPUT,
                   digest_hex(&state, arena), .http = http, .arena = arena};
    Address address;
    if (!invocation_load(invocation, err) || !check_output(setup.output, err) ||
        !address_parse(slice_of(options->listen ? options->listen : "127.0.0.1:0"), arena, &address,
                       err)) {
        return false;
    }
    int listener = tcp_listen(&address, err);
    if (listener < 0) {
        return false;
    }
    const char *own_url = arena_printf(arena, "http://%s", address_format(address, arena));
    setup.manifest = manifest_of(invocation, own_url, arena);
    setup.form_url = arena_printf(
        arena, "%s%s%s/settings/apps/new?state=%s", setup.settings->github_server_url,
        options->org ? "/organizations/" : "", options->org ? options->org : "", setup.state);
    HttpServer *server = http_server_start(listener, handle, &setup);
    show_line(PLAIN, "Open this in a browser that is signed in to GitHub: %s/?state=%s", own_url,
              setup.state);
    cond_wait(&setup.done, deadline_in(PATIENCE_MS), err);
    http_server_stop(server, SECOND_MS);
    if (!setup.install_url) {
        return error_wrap(err, "GitHub has not sent the browser back");
    }
    show_line(GOOD, "The App's variables are in %s. Start Outboard with them.", setup.output);
    show_line(PLAIN, "Install the App on your repositories: %s", setup.install_url);
    return true;
}
