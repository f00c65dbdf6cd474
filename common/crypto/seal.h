/*
 * Authenticated encryption with AES-256-GCM. What is sealed is
 *
 *   0x01, the first 4 bytes of the key's SHA-256, a nonce of 12 bytes, the ciphertext, the tag
 *
 * and opens only in the same `context`, which says what it is for and is not stored in it.
 */
#pragma once

#include "common/crypto/hash.h"

#define SEAL_KEY_MARK_BYTES 5

typedef ARRAY(Digest) Keys;

Slice seal(Arena *arena, const Digest *key, const char *context, Slice plain);
/* Takes whichever of `keys` sealed it: ERR_NOT_FOUND if none did, ERR_INVALID if it was changed. */
bool unseal(Arena *arena, Keys keys, const char *context, Slice sealed, Slice *out, Error *err);
/* What all that this key seals begins with. */
Slice seal_key_mark(Arena *arena, const Digest *key);
