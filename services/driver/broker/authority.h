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

/* A certificate for one host, kept because it costs more than a handshake. It starts as zero. */
typedef struct {
    struct x509_st *certificate;
    int64_t made_ms;
} Leaf;
void leaf_free(Leaf *leaf);
DEFINE_SCOPED(Leaf, leaf_free)

/* Shakes hands as the HTTP/1.1 server `host`. Its certificate is kept in `kept`, unless that is
 * NULL. */
bool authority_accept(const Authority *authority, Socket *client, Leaf *kept, const char *host,
                      Deadline deadline, Error *err);
