/* The routes of users, and of the repositories that an admin grants them. */
#include "services/gateway/store/users.h"
#include "services/gateway/auth/admission.h"
#include "services/gateway/auth/revoker.h"
#include "services/gateway/routes/handlers.h"
#include "services/gateway/store/grants.h"
#include "services/gateway/store/keys.h"
#include "services/shared/repo.h"

bool get_me(Call *call) {
    OWNED(json_t) user = user_select(call->db, call->caller->user);
    json_t *key = user ? key_select(call->db, call->caller->key) : NULL;
    if (!key) {
        return false;
    }
    json_object_set_new(user, "acts_as", json_string(role_name(call->caller->role)));
    json_object_set_new(user, "key", key);
    return respond_json(call, 200, STEAL(user));
}

bool get_users(Call *call) {
    ListPage page = {0};
    Slice match = http_query(call->http, "match");
    if (match.data) {
        const char *reference = utf8_valid(match) ? arena_text(call->arena, slice_trim(match)) : "";
        json_t *user = user_find(call->db, reference);
        return user && respond_page(call, "users", json_pack("[o]", user), &page);
    }
    return query_page(call, &page) &&
           respond_page(call, "users", users_select(call->db, &page), &page);
}

bool get_user(Call *call) {
    return respond_json(call, 200, user_select(call->db, call->id));
}

bool post_user(Call *call) {
    const char *name = NULL;
    Role role = ROLE_MEMBER;
    Creation creation;
    return field_string(call->body, "name", true, PERSON_NAME_MAX_BYTES, &name) &&
           field_role(call->body, &role) && call_creation(call, "usr", &creation) &&
           user_insert(call->db, &creation, name, role) &&
           respond_json(call, 201, user_select(call->db, creation.id));
}

bool patch_user(Call *call) {
    bool disabled = false;
    UserChange change = {.disabled = field_at(call->body, "disabled") ? &disabled : NULL};
    if (!field_string(call->body, "name", false, PERSON_NAME_MAX_BYTES, &change.name) ||
        !field_role(call->body, &change.role) || !field_flag(call->body, "disabled", &disabled)) {
        return false;
    }

    bool demotes = change.role != ROLE_NONE && change.role != ROLE_ADMIN;
    if (text_equal(call->id, call->caller->user) && (disabled || demotes)) {
        return fail(call->err, ERR_CONFLICT, "this would lock you out; have another admin do it");
    }
    if (!user_update(call->db, call->id, change, call->caller->user)) {
        return false;
    }
    revoker_alert(call->gateway->revoker);
    admission_enforce(call->ctx);
    return get_user(call);
}

bool post_grant(Call *call) {
    Gateway *gateway = call->gateway;
    Slice typed;
    NamedUser user;
    const char *access = GRANT_PUSH;
    if (!field_text(call->body, "repo", true, REPO_PATTERN_MAX_BYTES, &typed) ||
        !field_user(call->body, false, &user) ||
        !field_choice(call->body, "access", GRANT_READ " " GRANT_PUSH, &access)) {
        return false;
    }
    const char *pattern = repo_pattern_resolve(typed, gateway->settings, call->arena, call->err);
    if (!pattern) {
        return blame(call->ctx, "repo");
    }
    json_t *grant = grant_put(call->db, user.id, pattern, access, call->caller->user);
    revoker_alert(gateway->revoker);
    return respond_json(call, 201, grant);
}

bool get_grants(Call *call) {
    ListPage page = {0};
    const char *user = caller_list_filter(call->caller);
    return query_page(call, &page) &&
           respond_page(call, "grants", grants_select(call->db, user, &page), &page);
}

bool delete_grant(Call *call) {
    return grant_delete(call->db, call->id, call->caller->user) &&
           respond_withdrawn(call, call->id);
}
