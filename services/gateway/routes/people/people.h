/* The routes about people, their keys and what they share; and what those routes have in common. */
#pragma once

#include "services/gateway/auth/access.h"
#include "services/gateway/store/rows.h"

Handler get_providers, get_sign_in, get_callback, get_link, post_link, post_sign_out;
Handler post_sign_in_link, post_identity, delete_identity;
Handler get_me, get_users, post_user, get_user, patch_user;
Handler post_key, get_keys, delete_key;
Handler post_grant, get_grants, delete_grant;
Handler get_members, post_member, delete_member;
Handler post_share, get_shares, delete_share, get_shared, get_shared_events;

#define PERSON_NAME_MAX_BYTES 200
#define EXPIRY_MAX_S (36600 * DAY_MS / SECOND_MS)

/* These leave `*out` alone if the field is absent. `choices` are separated by spaces. */
bool call_choice(Call *call, const char *field, const char *choices, const char **out);
bool call_role(Call *call, Role *out);
/* The field `expires_in_s`, as a time. */
bool call_expiry(Call *call, int64_t max_s, int64_t *out_ms);

/* The user that the field `user` names. */
typedef struct {
    const char *id; /* NULL if the field is absent */
    const char *name;
    Role role;
    bool is_person;
} NamedUser;
bool call_user(Call *call, bool required, NamedUser *out);

/* A token for what the call makes: random, or the same again for a repeat with the same key. */
const char *call_secret(Call *call, const char *prefix, const Creation *creation);

/* `page->cursor` is preset to what stands for the first page. */
bool call_row_page(Call *call, RowPage *page);
/* These steal the JSON, and fail if it is NULL. */
bool respond_rows(Call *call, const char *name, json_t *items, const RowPage *page);
bool respond_row(Call *call, int status, json_t *row);
/* Answers a removal that has taken access from somebody. */
bool respond_withdrawn(Call *call, const char *id);
