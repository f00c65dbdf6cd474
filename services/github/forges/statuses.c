#include "services/github/forges/statuses.h"

static json_t *statuses_of(const Rest *rest, const char *commit, Error *err) {
    return rest_list(rest, REPO_PATH(rest, "/commits/%s/status", commit), "statuses", err);
}

static const char *state_of(const json_t *status) {
    const char *state = json_text_at(status, json_at(status, "state") ? "state" : "status");
    if (text_equal(state, "failure") || text_equal(state, "error")) {
        return "failed";
    }
    if (text_equal(state, "success")) {
        return "passed";
    }
    return text_equal(state, "pending") ? "pending" : "skipped";
}

bool statuses_read(const Rest *rest, const char *commit, PullChecks *out, Error *err) {
    OWNED(json_t) statuses = statuses_of(rest, commit, err);
    for (size_t i = 0; i < json_array_size(statuses); i++) {
        const json_t *status = json_array_get(statuses, i);
        *ARRAY_PUSH(rest->arena, out) =
            (PullCheck){forge_text_at(rest, status, "context"), state_of(status),
                        forge_text_at(rest, status, "target_url")};
    }
    return statuses != NULL;
}

bool statuses_failures(const Rest *rest, const char *commit, Buf *out, Error *err) {
    OWNED(json_t) statuses = statuses_of(rest, commit, err);
    for (size_t i = 0; i < json_array_size(statuses); i++) {
        const json_t *status = json_array_get(statuses, i);
        if (text_equal(state_of(status), "failed")) {
            buf_printf(out, "\n## %s: failure\n%s\n%s\n", json_text_at(status, "context"),
                       json_text_at(status, "description"), json_text_at(status, "target_url"));
        }
    }
    return statuses != NULL;
}
