/* `outboard login` and `logout`. */
#include "common/io/file.h"
#include "services/cli/input.h"
#include "services/cli/people.h"
#include "services/cli/saved_login.h"

#include <unistd.h>

static bool print_link(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    OWNED(json_t) request = json_pack("{so}", "user", json_text_or_null(options->user));
    SCOPED(Client) client = {0};
    if (!add_expiry(request, options, err) || !invocation_load(invocation, err)) {
        return false;
    }
    const Settings *settings = &invocation->settings;
    if (!*settings->url && !*client_env_get(settings->data_dir, "OUTBOARD_URL", &client.arena)) {
        return fail(err, ERR_UNAVAILABLE,
                    "start `outboard up` first, or name one elsewhere: `outboard login URL`");
    }
    OWNED(json_t) link = client_open(&client, settings, NULL, err)
                             ? client_json(&client, "/v1/sign-in-links", STEAL(request), err)
                             : NULL;
    if (link) {
        show_line(PLAIN, "%s", json_text_at(link, "url"));
    }
    return link != NULL;
}

/* Never from an argument, which others could read. */
static const char *read_key(const char *url, Arena *arena, Error *err) {
    SCOPED(Buf) text = {.limit = KIB};
    bool typed = isatty(STDIN_FILENO);
    if (typed) {
        complain("make a key in the settings at %s, or ask an admin for one", url);
    }
    if (!(typed ? input_ask_secret("Key: ", &text, err) : input_read("-", &text, err))) {
        return NULL;
    }
    Slice key = config_clean(buf_slice(&text));
    if (!key.len || !slice_is_word(key, "_-")) {
        fail(err, ERR_USAGE, "standard input must have an API key, and nothing else");
        return NULL;
    }
    return arena_text(arena, key);
}

static bool save(Settings *settings, Slice typed, Error *err) {
    Arena *arena = &settings->arena;
    while (slice_take_suffix(&typed, S("/"))) {
    }
    const char *scheme = slice_contains(typed, S("://")) ? "" : "https://";
    settings->url = arena_printf(arena, "%s%.*s", scheme, SLICE_ARG(typed));
    SCOPED(Client) client = {0};
    OWNED(json_t) me = (settings->token = read_key(settings->url, arena, err)) &&
                               client_open(&client, settings, NULL, err)
                           ? client_json(&client, "/v1/me", NULL, err)
                           : NULL;
    if (!me || !saved_login_write(settings->url, settings->token, err)) {
        return false;
    }
    show_line(GOOD, "Commands now go to %s, as %s (%s).", url_without_login(settings->url, arena),
              json_text_at(me, "name"), json_text_at(me, "acts_as"));
    show_line(FAINT, "The key is in %s; `outboard logout` removes it.", saved_login_path(arena));
    return true;
}

bool command_login(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    if (options->words.count == 0) {
        return print_link(invocation, err);
    }
    if (options->words.count > 1 || options->user || options->expires || options->data_dir) {
        return fail(err, ERR_USAGE, "a URL goes with no other argument");
    }
    return save(&invocation->settings, slice_of(options->words.items[0]), err);
}

bool command_logout(Invocation *invocation, Error *err) {
    const char *path = saved_login_path(&invocation->settings.arena);
    bool saved = path_stat(path, NULL);
    if (saved && !path_remove(path, err)) {
        return false;
    }
    show_line(PLAIN, saved ? "The key is forgotten here; it works elsewhere until it is revoked."
                           : "No key is saved.");
    return true;
}
