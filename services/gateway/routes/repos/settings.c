/* The routes of what Outboard does unasked in a repository. */
#include "services/gateway/routes/handlers.h"
#include "services/gateway/store/repo_settings.h"
#include "services/shared/repo.h"

#define FIX_CHECKS_MAX 20

bool patch_repo_settings(Call *call) {
    Slice typed;
    RepoSettings checked = {0};
    if (!field_text(call->body, "repo", true, REPO_PATTERN_MAX_BYTES, &typed) ||
        !field_flag(call->body, "review", &checked.review) ||
        !field_flag(call->body, "keep_mergeable", &checked.keep_mergeable) ||
        !field_int(call->body, "fix_checks", (Range){0, FIX_CHECKS_MAX}, &checked.fix_checks)) {
        return false;
    }
    const char *pattern =
        repo_pattern_resolve(typed, call->gateway->settings, call->arena, call->err);
    if (!pattern) {
        return blame(call->ctx, "repo");
    }
    if (repo_is_local(pattern)) {
        return refuse(call->ctx, "repo", "must be on a forge, as a folder has no pull requests");
    }
    json_t *row = repo_settings_update(call->db, call->caller->user, pattern, call->body.json);
    return row && respond_json(call, 200, row);
}

bool get_repo_settings(Call *call) {
    return query_page(call, OLDEST_FIRST) &&
           respond_list(call, "settings", repo_settings_select(call->db, &call->page));
}

bool delete_repo_settings(Call *call) {
    return repo_settings_delete(call->db, call->caller->user, call->id) &&
           respond_withdrawn(call, call->id);
}
