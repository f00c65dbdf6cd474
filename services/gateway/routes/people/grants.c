/* The repositories that an admin lets members use, whatever their GitHub accounts can reach. */
#include "services/gateway/store/grants.h"
#include "services/gateway/routes/people/people.h"
#include "services/shared/repo.h"

bool post_grant(Call *call) {
    Gateway *gateway = call->gateway;
    Slice typed;
    NamedUser user;
    const char *access = GRANT_PUSH;
    if (!call_text(call, "repo", true, REPO_PATTERN_MAX_BYTES, &typed) ||
        !call_user(call, false, &user) ||
        !call_choice(call, "access", GRANT_READ " " GRANT_PUSH, &access)) {
        return false;
    }
    const char *pattern = repo_pattern_resolve(typed, gateway->settings, call->arena, &call->err);
    if (!pattern) {
        return call_refuse(call, "repo");
    }
    json_t *grant =
        grant_put(gateway->database, user.id, pattern, access, call->caller.user, &call->err);
    revoker_alert(gateway->revoker);
    return respond_row(call, 201, grant);
}

bool get_grants(Call *call) {
    RowPage page = {0};
    const char *user = caller_list_filter(&call->caller);
    return call_row_page(call, &page) &&
           respond_rows(call, "grants",
                        grants_select(call->gateway->database, user, &page, &call->err), &page);
}

bool delete_grant(Call *call) {
    return grant_delete(call->gateway->database, call->id, call->caller.user, &call->err) &&
           respond_withdrawn(call, call->id);
}
