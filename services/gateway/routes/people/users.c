#include "services/gateway/store/users.h"
#include "common/base/utf8.h"
#include "services/gateway/auth/admission.h"
#include "services/gateway/routes/people/people.h"
#include "services/gateway/store/keys.h"

bool get_me(Call *call) {
    PgPool *database = call->gateway->database;
    OWNED(json_t) user = user_select(database, call->caller.user, &call->err);
    json_t *key = user ? key_select(database, call->caller.key, &call->err) : NULL;
    if (!key) {
        return false;
    }
    json_object_set_new(user, "acts_as", json_string(role_name(call->caller.role)));
    json_object_set_new(user, "key", key);
    return respond_row(call, 200, STEAL(user));
}

bool get_users(Call *call) {
    RowPage page = {0};
    Slice match = http_query(call->http, "match");
    if (match.data) {
        const char *reference = utf8_valid(match) ? arena_text(call->arena, slice_trim(match)) : "";
        json_t *user = user_find(call->gateway->database, reference, &call->err);
        return user && respond_rows(call, "users", json_pack("[o]", user), &page);
    }
    return call_row_page(call, &page) &&
           respond_rows(call, "users", users_select(call->gateway->database, &page, &call->err),
                        &page);
}

bool get_user(Call *call) {
    return respond_row(call, 200, user_select(call->gateway->database, call->id, &call->err));
}

bool post_user(Call *call) {
    PgPool *database = call->gateway->database;
    const char *name = NULL;
    Role role = ROLE_MEMBER;
    Creation creation;
    return call_string(call, "name", true, PERSON_NAME_MAX_BYTES, &name) &&
           call_role(call, &role) && call_creation(call, "usr", &creation) &&
           user_insert(database, &creation, name, role, &call->err) &&
           respond_row(call, 201, user_select(database, creation.id, &call->err));
}

bool patch_user(Call *call) {
    const json_t *flag = json_at(call->body, "disabled");
    bool disabled = json_is_true(flag);
    UserChange change = {.disabled = json_is_boolean(flag) ? &disabled : NULL};
    if (!call_string(call, "name", false, PERSON_NAME_MAX_BYTES, &change.name) ||
        !call_role(call, &change.role)) {
        return false;
    }
    if (flag && !json_is_null(flag) && !change.disabled) {
        fail(&call->err, ERR_INVALID, "must be true or false");
        return call_refuse(call, "disabled");
    }
    bool demotes = change.role != ROLE_NONE && change.role != ROLE_ADMIN;
    if (text_equal(call->id, call->caller.user) && (disabled || demotes)) {
        return fail(&call->err, ERR_CONFLICT, "this would lock you out; have another admin do it");
    }
    if (!user_update(call->gateway->database, call->id, change, call->caller.user, &call->err)) {
        return false;
    }
    revoker_alert(call->gateway->revoker);
    admission_enforce(call->gateway, call->caller.user);
    return get_user(call);
}
