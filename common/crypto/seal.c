#include "common/crypto/seal.h"

#include <openssl/evp.h>
#include <string.h>

#define FORMAT 1
#define NONCE_BYTES 12
#define TAG_BYTES 16
#define HEAD_BYTES (SEAL_KEY_MARK_BYTES + NONCE_BYTES)

DEFINE_OWNED(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

Slice seal_key_mark(Arena *arena, const Digest *key) {
    char mark[SEAL_KEY_MARK_BYTES] = {FORMAT};
    Digest name = sha256(digest_slice(key));
    memcpy(mark + 1, name.bytes, sizeof mark - 1);
    return arena_copy(arena, (Slice){mark, sizeof mark});
}

/* Writes `tag` when encrypting, and checks it when not. */
static bool run_cipher(bool encrypting, const Digest *key, const char *context, const void *nonce,
                       Slice in, void *out, void *tag) {
    OWNED(EVP_CIPHER_CTX) cipher = EVP_CIPHER_CTX_new();
    int count = 0;
    REQUIRE(cipher && in.len <= INT32_MAX &&
            EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, key->bytes, nonce, encrypting) &&
            EVP_CipherUpdate(cipher, NULL, &count, (const void *)context, (int)strlen(context)) &&
            (!in.len || EVP_CipherUpdate(cipher, out, &count, (const void *)in.data, (int)in.len)));
    return (encrypting || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, tag)) &&
           EVP_CipherFinal_ex(cipher, out, &count) > 0 &&
           (!encrypting || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, tag));
}

Slice seal(Arena *arena, const Digest *key, const char *context, Slice plain) {
    size_t size = HEAD_BYTES + plain.len + TAG_BYTES;
    char *sealed = arena_alloc(arena, size);
    char *nonce = sealed + SEAL_KEY_MARK_BYTES;
    Digest entropy = random_digest();
    memcpy(sealed, seal_key_mark(arena, key).data, SEAL_KEY_MARK_BYTES);
    memcpy(nonce, entropy.bytes, NONCE_BYTES);
    REQUIRE(run_cipher(true, key, context, nonce, plain, sealed + HEAD_BYTES,
                       sealed + HEAD_BYTES + plain.len));
    return (Slice){sealed, size};
}

bool unseal(Arena *arena, Keys keys, const char *context, Slice sealed, Slice *out, Error *err) {
    if (sealed.len < HEAD_BYTES + TAG_BYTES) {
        return fail(err, ERR_INVALID, "it has been cut short");
    }
    EACH (key, keys) {
        if (!slice_starts_with(sealed, seal_key_mark(arena, key))) {
            continue;
        }
        Slice secret = {sealed.data + HEAD_BYTES, sealed.len - HEAD_BYTES - TAG_BYTES};
        char *plain = arena_alloc(arena, secret.len + 1);
        char tag[TAG_BYTES];
        memcpy(tag, secret.data + secret.len, TAG_BYTES);
        const char *nonce = sealed.data + SEAL_KEY_MARK_BYTES;
        if (!run_cipher(false, key, context, nonce, secret, plain, tag)) {
            return fail(err, ERR_INVALID, "it has been changed, or moved from elsewhere");
        }
        *out = (Slice){plain, secret.len};
        return true;
    }
    return fail(err, ERR_NOT_FOUND, "it was sealed with another key");
}
