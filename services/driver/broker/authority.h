/*
 * The certificate authority that sandboxes trust. It is derived from the driver's key, so every
 * driver has the same one, and there is nothing to store.
 */
#pragma once

#include "common/crypto/seal.h"
#include "common/io/socket.h"

typedef struct Authority Authority;

Authority *authority_new(const Digest *key);
void authority_free(Authority *authority);
DEFINE_OWNED(Authority, authority_free)

/* Appends its certificate, as PEM. */
void authority_write(const Authority *authority, Buf *out);
/* Shakes hands as the HTTP/1.1 server `host`, with a certificate that is made for the occasion. */
bool authority_accept(const Authority *authority, Socket *client, const char *host,
                      Deadline deadline, Error *err);
