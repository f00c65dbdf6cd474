/* API keys. None can do more, or last longer, than the one that made it. */
#include "services/gateway/store/keys.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/handlers.h"
#include "services/shared/repo.h"

#define KEY_REPOS_MAX 100

/* `*role` becomes that of the key's user. */
static bool read_holder(Call *call, NewKey *key, Role *role) {
    NamedUser named;
    if (!field_role(call->body, &key->role) ||
        ((key->role || field_at(call->body, "user")) && !access_check(call->ctx, ADMINS)) ||
        !field_user(call->body, false, &named)) {
        return false;
    }
    if (key->role && named.id) {
        return refuse(call->ctx, "role", "is for a key that belongs to nobody; leave out `user`");
    }
    key->user = key->role ? NULL : named.id ? named.id : call->caller->user;
    *role = key->role ? key->role : named.id ? named.role : call->caller->role;
    return true;
}

static bool read_repos(Call *call, NewKey *key) {
    const json_t *list = field_at(call->body, "repos");
    if (list && (json_array_size(list) == 0 || json_array_size(list) > KEY_REPOS_MAX)) {
        return refuse(call->ctx, "repos", "must be a list of 1 to 100 repositories");
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *pattern = repo_pattern_resolve(json_slice_at(json_array_get(list, i), ""),
                                                   call->gateway->settings, call->arena, call->err);
        if (!pattern) {
            return blame(call->ctx, "repos");
        }
        strings_add(call->arena, &key->repos, pattern);
    }
    return true;
}

static bool read_scopes(Call *call, Role role, NewKey *key) {
    const json_t *list = field_at(call->body, "scopes");
    bool given = list;
    bool writes = !given;
    bool administers = !given && key->role == ROLE_ADMIN && key->repos.count == 0;
    bool valid = !given || json_array_size(list);
    for (size_t i = 0; i < json_array_size(list); i++) {
        Slice scope = json_slice_at(json_array_get(list, i), "");
        writes |= slice_is(scope, "write");
        administers |= slice_is(scope, "admin");
        valid &= slice_is(scope, "read") || slice_is(scope, "write") || slice_is(scope, "admin");
    }
    if (!valid) {
        return refuse(call->ctx, "scopes", "must be a list of read, write and admin");
    }
    if (administers && (role != ROLE_ADMIN || key->repos.count)) {
        return refuse(call->ctx, "scopes",
                      "`admin` is only for an admin's key that is not limited to repositories");
    }
    EACH (scope, STRINGS("read", writes ? "write" : NULL, administers ? "admin" : NULL)) {
        if (*scope) {
            strings_add(call->arena, &key->scopes, *scope);
        }
    }
    return true;
}

static bool check_unlimited(Call *call) {
    if (call->caller->repos.count != 0) {
        return fail(call->err, ERR_FORBIDDEN,
                    "a key that is limited to repositories manages no keys");
    }
    return true;
}

bool post_key(Call *call) {
    int64_t latest_ms = call->caller->by_cookie ? 0 : call->caller->expires_ms;
    NewKey key = {.expires_ms = latest_ms};
    Role role = ROLE_NONE;
    Creation creation;
    if (!check_unlimited(call) ||
        !field_string(call->body, "name", true, PERSON_NAME_MAX_BYTES, &key.name) ||
        !read_holder(call, &key, &role) || !read_repos(call, &key) ||
        !read_scopes(call, role, &key) ||
        !field_expiry(call->body, EXPIRY_MAX_S, &key.expires_ms) ||
        !call_creation(call, "key", &creation)) {
        return false;
    }
    if (latest_ms && key.expires_ms > latest_ms) {
        return refuse(call->ctx, "expires_in_s", "is past the end of the key that you are using");
    }
    key.token = call_secret(call, "obk", &creation);
    json_t *made = key_insert(call->db, &creation, &key) ? key_select(call->db, creation.id) : NULL;
    json_object_set_new(made, "token", json_string(key.token));
    return respond_json(call, 201, made);
}

bool get_keys(Call *call) {
    ListPage page = {INT64_MAX};
    const char *user = caller_list_filter(call->caller);
    return check_unlimited(call) && query_page(call, &page) &&
           respond_page(call, "keys", keys_select(call->db, user, &page), &page);
}

bool delete_key(Call *call) {
    const Caller *caller = call->caller;
    return (text_equal(call->id, caller->key) || check_unlimited(call)) &&
           key_revoke(call->db, call->id, caller_list_filter(caller), caller->user) &&
           respond_withdrawn(call, call->id);
}
