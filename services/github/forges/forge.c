#include "services/github/forges/forge.h"

/* The last takes whatever the others do not. */
static const Forge *const FORGES[] = {&LOCAL_FORGE, &GITHUB_FORGE};

const Forge *forge_of(const char *repo) {
    size_t i = 0;
    while (i + 1 < COUNT_OF(FORGES) && !FORGES[i]->holds(repo)) {
        i++;
    }
    return FORGES[i];
}

bool forges_open(Forges *forges, const Settings *settings, Error *err) {
    forges->settings = settings;
    bool has_id = *settings->github_app_id;
    if (has_id != (*settings->github_app_private_key != '\0')) {
        return fail(err, ERR_MISCONFIGURED, "%s is set, but %s is not",
                    has_id ? "GITHUB_APP_ID" : "GITHUB_APP_PRIVATE_KEY",
                    has_id ? "GITHUB_APP_PRIVATE_KEY" : "GITHUB_APP_ID");
    }
    if (has_id &&
        !(forges->app_key = rsa_key_parse(slice_of(settings->github_app_private_key), err))) {
        return fail(err, ERR_MISCONFIGURED, "GITHUB_APP_PRIVATE_KEY %s", err->message);
    }
    forges->http = http_client_new();
    return true;
}

void forges_close(Forges *forges) {
    rsa_key_free(forges->app_key);
    http_client_free(forges->http);
}
