#include "services/gateway/auth/entra.h"

#include <ctype.h>
#include <string.h>

#define ANY_TENANT "{tenantid}"
#define GUID_FORM "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"

bool entra_is_tenant_id(Slice text) {
    bool fits = text.len == S(GUID_FORM).len;
    for (size_t i = 0; fits && i < text.len; i++) {
        fits = GUID_FORM[i] == '-' ? text.data[i] == '-' : isxdigit((unsigned char)text.data[i]);
    }
    return fits;
}

const char *entra_tenant_entry(Slice tenant, Arena *arena) {
    return arena_printf(arena, TENANT_PREFIX "%s", arena_lower(arena, tenant));
}

bool entra_issuer_fits(const char *configured, Slice stated) {
    Slice own = slice_of(configured);
    /* The scheme, the empty part after it and the host come before the tenant. */
    for (int part = 0; part < 3; part++) {
        if (!slice_equal(slice_split(&own, '/'), slice_split(&stated, '/'))) {
            return false;
        }
    }
    Slice name = slice_split(&own, '/');
    Slice tenant = slice_split(&stated, '/');
    if (!slice_is(own, "v2.0") || !slice_is(stated, "v2.0")) {
        return false;
    }
    if (entra_is_tenant_id(name)) {
        return entra_is_tenant_id(tenant) && strncasecmp(name.data, tenant.data, name.len) == 0;
    }
    return entra_is_tenant_id(tenant) || slice_is(tenant, ANY_TENANT);
}

bool entra_is_multi_tenant(const char *issuer) {
    return strstr(issuer, ANY_TENANT) != NULL;
}

const char *entra_issuer_for(const char *issuer, const json_t *claims, Arena *arena) {
    const char *place = strstr(issuer, ANY_TENANT);
    if (!place) {
        return issuer;
    }
    Slice tenant = json_slice_at(claims, "tid");
    if (!entra_is_tenant_id(tenant)) {
        return NULL;
    }
    return arena_printf(arena, "%.*s%s%s", (int)(place - issuer), issuer, tenant.data,
                        place + S(ANY_TENANT).len);
}

json_t *entra_keys_for(const json_t *key_set, const json_t *claims) {
    SCOPED(Arena) arena = {0};
    json_t *fitting = json_array();
    JSON_EACH (key, json_at(key_set, "keys")) {
        const char *issuer = entra_issuer_for(json_text_at(key, "issuer"), claims, &arena);
        if (issuer && slice_is(json_slice_at(claims, "iss"), issuer)) {
            json_array_append(fitting, key);
        }
    }
    return json_pack("{so}", "keys", fitting);
}

/* Other providers may have a claim `tid` too, but not in their issuer. */
static bool is_from_entra(const json_t *claims) {
    Slice tenant = json_slice_at(claims, "tid");
    return entra_is_tenant_id(tenant) && slice_contains(json_slice_at(claims, "iss"), tenant);
}

void entra_verify_email(json_t *claims) {
    /* It is documented as a Boolean, and has been seen as text. */
    const char *text = json_text_at(claims, "xms_edov");
    bool vouched = json_is_true(json_at(claims, "xms_edov")) || text_equal(text, "1") ||
                   text_equal(text, "true");
    if (vouched && is_from_entra(claims) && json_at(claims, "email") &&
        !json_at(claims, "email_verified")) {
        json_object_set_new(claims, "email_verified", json_true());
    }
}

void entra_complete(Identity *identity, const json_t *claims, bool multi_tenant, Arena *arena) {
    if (!is_from_entra(claims)) {
        return;
    }
    Slice tenant = json_slice_at(claims, "tid");
    if (multi_tenant) {
        identity->subject = arena_printf(arena, "%s/%s", tenant.data, identity->subject);
        EACH (group, identity->orgs) {
            *group = arena_printf(arena, "%s/%s", tenant.data, *group);
        }
    }
    /* A guest's `idp` names another tenant, or another provider. */
    Slice home = json_slice_at(claims, "idp");
    if ((!home.len || slice_contains(home, tenant)) && json_int_at(claims, "acct") == 0) {
        strings_add(arena, &identity->orgs, entra_tenant_entry(tenant, arena));
    }
    if (json_at(claims, "_claim_names.groups")) {
        identity->advice = ". Entra ID has left out your groups, which are too many: the app "
                           "should be sent only the groups that are assigned to it";
    } else if (!json_at(claims, "xms_edov")) {
        identity->advice = ". Entra ID vouches for an address only if the app's ID token has the "
                           "optional claims email and xms_edov";
    }
}
