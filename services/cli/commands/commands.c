#include "services/cli/commands/commands.h"

#include "services/cli/saved_login.h"

bool invocation_load(Invocation *invocation, Error *err) {
    if (invocation->options.data_dir) {
        setenv("OUTBOARD_DATA_DIR", invocation->options.data_dir, true);
    }
    Settings *settings = &invocation->settings;
    if (!settings_load(settings, ALL_SERVICES | CLI, err)) {
        return false;
    }
    bool named = *settings->url;
    bool applied = saved_login_apply(settings, err);
    invocation->logged_in = !named && *settings->url;
    return applied;
}

bool client_open_for_id(Client *client, Invocation *invocation, Error *err) {
    Strings words = invocation->options.words;
    if (words.count == 0 || !*words.items[0] || !slice_is_word(slice_of(words.items[0]), "_-")) {
        return fail(err, ERR_USAGE, "the first argument must be an id");
    }
    return invocation_load(invocation, err) &&
           client_open(client, &invocation->settings, NULL, err);
}
