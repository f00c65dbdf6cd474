/* How people come to be signed in: their accounts at providers, and one-time links. */
#pragma once

#include "services/gateway/auth/allow_list.h"
#include "services/gateway/auth/caller.h"
#include "services/gateway/store/rows.h"

/*
 * Whose it is. One that is nobody's yet becomes that of a new user, in `role`; or fails as
 * ERR_FORBIDDEN, if a disabled user has had it or one of its addresses.
 */
bool identity_enter(PgPool *database, const Identity *identity, int64_t admitted_until_ms,
                    Role role, Arena *arena, const char **user, Error *err);
/*
 * `admitted_until_ms` is 0 if it is not on the allow-list. ERR_CONFLICT if it is another's, or the
 * user has a different one there.
 */
bool identity_connect(PgPool *database, const Identity *identity, int64_t admitted_until_ms,
                      const char *user, Error *err);
/*
 * ERR_FORBIDDEN for a viewer, or a user who has a budget. ERR_CONFLICT if it would leave the user
 * no way to sign in at one of `issuers`.
 */
bool identity_disconnect(PgPool *database, const char *user, const char *provider, Strings issuers,
                         Error *err);

/* An admitted account that is to be held against the allow-list again. */
typedef struct {
    const char *user; /* NULL if none is due */
    Identity stored;
    bool has_tokens;
    bool has_claims; /* Without these, `stored` lacks its addresses and organisations. */
} DueAccount;

/* Takes one that has not been checked for `every_s`, and that no other gateway will then take. */
bool identity_claim_due(PgPool *database, const char *provider, const char *issuer, int64_t every_s,
                        Arena *arena, DueAccount *out, Error *err);
bool identity_readmit(PgPool *database, const Identity *identity, int64_t until_ms, Error *err);
bool identity_lapse(PgPool *database, const Identity *identity, const char *why, Error *err);
/* Audits a sign-in that the allow-list kept out, and ends an earlier admission of the account. */
bool identity_note_refusal(PgPool *database, const Identity *identity, const char *address,
                           Error *err);

/* Leaves `*login` alone if the user has no account there. */
bool identity_login(PgPool *database, const char *user, const char *provider, Arena *arena,
                    const char **login, Error *err);

/* How commits credit the user. Leaves `*out` alone if no provider has given an address. */
bool identity_co_author(PgPool *database, const Settings *settings, const char *user, Arena *arena,
                        const char **out, Error *err);

/* `*sealed` is empty if there are none. */
bool identity_tokens(PgPool *database, const char *user, const char *issuer, Arena *arena,
                     Slice *sealed, Error *err);
bool identity_keep_tokens(PgPool *database, const char *user, const char *issuer, Slice sealed,
                          Error *err);
/* True for one caller in `lease_ms`, and only while the tokens are still these. */
bool identity_begin_renewal(PgPool *database, const char *user, Slice sealed, int64_t lease_ms);

bool link_insert(PgPool *database, const char *token, const char *user, int64_t expires_ms,
                 const char *by, Error *err);
/* Uses it up. ERR_UNAUTHORIZED if it is unknown, used or expired. */
bool link_redeem(PgPool *database, Slice token, Arena *arena, const char **user, Error *err);
