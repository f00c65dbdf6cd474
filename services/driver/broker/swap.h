/* Putting secrets in place of their placeholders in one request, where their rules allow. Pure. */
#pragma once

#include "common/http/parser.h"
#include "common/io/destination.h"
#include "services/shared/secrets/keyring.h"

bool secret_is_brokered(const Secret *secret);
bool secret_has_place(const Secret *secret, const char *place);
/* Whether it is brokered, and for this host and port; and whether any is. */
bool secret_is_bound(const Secret *secret, Address address);
bool keyring_binds(const Keyring *keyring, Address address);

/* A placeholder that was come across. */
typedef struct {
    const Secret *secret;
    /* It names the rule that kept the placeholder, or is NULL if it was swapped. */
    const char *withheld;
} PlaceholderUse;

/* Set the first four, which are borrowed, and zero the rest. */
typedef struct {
    const Keyring *keyring;
    Address address;
    const HttpMessage *request;
    Arena *arena;
    ARRAY(PlaceholderUse) uses; /* Each is listed only once. */
} Swap;

/* These append what is to be sent. A header may have it within Basic credentials. */
void swap_header(Swap *swap, const HttpHeader *header, Buf *out);
void swap_query(Swap *swap, Buf *out);

/* If not, the body must be sent as it is. */
bool swap_covers_body(const Swap *swap);
/* `held` starts empty, and keeps what may begin a placeholder until the `last` piece. */
void swap_body(Swap *swap, Buf *held, Slice piece, bool last, Buf *out);

bool swap_happened(const Swap *swap);
