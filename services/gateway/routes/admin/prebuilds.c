#include "services/gateway/app/templates.h"
#include "services/gateway/routes/routes.h"
#include "services/shared/repo.h"

#define REPO_MAX_BYTES (4 * KIB)

bool post_prebuild(Call *call) {
    Gateway *gateway = call->gateway;
    StoredPrebuild prebuild = {.user = call->caller.user};
    int64_t every_s = -1;
    Creation creation;
    if (!call_string(call, "repo", true, REPO_MAX_BYTES, &prebuild.repo) ||
        !call_provider(call, &prebuild.provider) ||
        !call_int(call, "every_s", (Range){0, INT32_MAX}, &every_s) ||
        !call_creation(call, "run", &creation)) {
        return false;
    }
    prebuild.repo =
        repo_resolve(slice_of(prebuild.repo), gateway->settings, call->arena, &call->err);
    if (!prebuild.repo) {
        return call_refuse(call, "repo");
    }
    const char *key = arena_printf(call->arena, "%s %s", prebuild.provider, prebuild.repo);
    prebuild.id = id_make(call->arena, "pre", sha256(slice_of(key)));
    const char *session = NULL;
    if (!call_audit(
            call, "prebuild.requested",
            json_pack("{ss so}", "id", prebuild.id, "repo", json_text(slice_of(prebuild.repo)))) ||
        !prebuild_register(gateway->database, &prebuild, every_s, &call->err) ||
        !prebuild_begin(gateway, &prebuild, creation.id, call->arena, &session, &call->err)) {
        return false;
    }
    http_respond_json(
        call->http, 202,
        json_pack("{ss ss ss}", "run_id", creation.id, "session_id", session, "id", prebuild.id));
    return true;
}

bool get_prebuilds(Call *call) {
    json_t *prebuilds = prebuilds_select(call->gateway->database, &call->err);
    if (prebuilds) {
        call_respond_page(call, "prebuilds", prebuilds, 0);
    }
    return prebuilds != NULL;
}

bool delete_prebuild(Call *call) {
    if (!call_audit(call, "prebuild.deleted", json_pack("{ss}", "id", call->id)) ||
        !prebuild_delete(call->gateway->database, call->id, &call->err)) {
        return false;
    }
    http_respond_json(call->http, 200, json_pack("{ss sb}", "id", call->id, "deleted", true));
    return true;
}
