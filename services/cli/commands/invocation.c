#include "services/cli/commands/commands.h"

bool invocation_load(Invocation *invocation, Error *err) {
    if (invocation->options.data_dir) {
        setenv("OUTBOARD_DATA_DIR", invocation->options.data_dir, true);
    }
    return settings_load(&invocation->settings, ALL_SERVICES | CLI, err);
}

void permit_local_repo(const char *path) {
    SCOPED(Buf) list = {0};
    Slice others = config_clean(slice_of(getenv("OUTBOARD_LOCAL_REPOS")));
    buf_printf(&list, "%s%s%.*s", path, others.len ? ":" : "", SLICE_ARG(others));
    setenv("OUTBOARD_LOCAL_REPOS", list.data, true);
}
