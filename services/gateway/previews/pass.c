#include "services/gateway/previews/pass.h"

#include <inttypes.h>
#include <openssl/crypto.h>

const char *pass_sign(const Digest *key, const Pass *pass, Arena *arena) {
    const char *claims = arena_printf(arena, "%" PRId64 ".%s", pass->expires_ms, pass->key_id);
    Digest mac =
        hmac_sha256(key, slice_of(arena_printf(arena, "preview %s %s %" PRId64 " %s", pass->purpose,
                                               pass->preview.session, pass->preview.port, claims)));
    return arena_printf(arena, "%s.%s", claims, digest_hex(&mac, arena));
}

bool pass_verify(const Digest *key, Slice token, int64_t now_ms, Arena *arena, Pass *pass) {
    Pass claimed = *pass;
    Slice rest = token;
    if (!slice_to_int(slice_split(&rest, '.'), &claimed.expires_ms) ||
        claimed.expires_ms < now_ms) {
        return false;
    }
    claimed.key_id = arena_text(arena, slice_split(&rest, '.'));
    Slice genuine = slice_of(pass_sign(key, &claimed, arena));
    if (genuine.len != token.len || CRYPTO_memcmp(genuine.data, token.data, token.len) != 0) {
        return false;
    }
    *pass = claimed;
    return true;
}
