#include "proto/session/chain.h"

#include <endian.h>
#include <stdio.h>

ChainKey chain_key(const Digest *encryption_key) {
    SCOPED(Arena) arena = {0};
    ChainKey key = {.secret = hmac_sha256(encryption_key, S("audit log"))};
    snprintf(key.id, sizeof key.id, "%.8s", sha256_hex(digest_slice(&key.secret), &arena));
    return key;
}

Digest chain_link(const ChainKey *key, const char *session, int64_t seq, Slice previous_mac,
                  Slice payload) {
    uint64_t position = htobe64((uint64_t)seq);
    Digest digest = sha256(payload);
    SCOPED(Buf) link = {0};
    buf_add_text(&link, session);
    buf_add_byte(&link, '\0');
    buf_add(&link, (Slice){(const char *)&position, sizeof position});
    buf_add(&link, previous_mac);
    buf_add(&link, digest_slice(&digest));
    return hmac_sha256(&key->secret, buf_slice(&link));
}
