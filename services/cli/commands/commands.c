#include "services/cli/commands/commands.h"

bool invocation_load(Invocation *invocation, Error *err) {
    if (invocation->options.data_dir) {
        setenv("OUTBOARD_DATA_DIR", invocation->options.data_dir, true);
    }
    return settings_load(&invocation->settings, ALL_SERVICES | CLI, err);
}

bool client_open_for_id(Client *client, Invocation *invocation, Error *err) {
    Strings words = invocation->options.words;
    if (words.count == 0 || !*words.items[0] || !slice_is_word(slice_of(words.items[0]), "_-")) {
        return fail(err, ERR_USAGE, "the first argument must be an id");
    }
    return invocation_load(invocation, err) &&
           client_open(client, &invocation->settings, NULL, err);
}
