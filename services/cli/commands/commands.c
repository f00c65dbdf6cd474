#include "services/cli/commands/commands.h"

bool invocation_load(Invocation *invocation, Error *err) {
    if (invocation->options.data_dir) {
        setenv("OUTBOARD_DATA_DIR", invocation->options.data_dir, true);
    }
    return settings_load(&invocation->settings, ALL_SERVICES | CLI, err);
}
