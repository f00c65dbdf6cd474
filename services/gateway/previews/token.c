#include "services/gateway/previews/token.h"

#include <inttypes.h>
#include <openssl/crypto.h>

const char *preview_token_sign(const Digest *key, const PreviewToken *claims, Arena *arena) {
    const char *shown = arena_printf(arena, "%" PRId64 ".%s", claims->expires_ms, claims->key_id);
    const char *whole = arena_printf(arena, "preview %s %s %" PRId64 " %s", claims->purpose,
                                     claims->preview.session, claims->preview.port, shown);
    Digest mac = hmac_sha256(key, slice_of(whole));
    return arena_printf(arena, "%s.%s", shown, digest_hex(&mac, arena));
}

bool preview_token_verify(const Digest *key, Slice token, int64_t now_ms, Arena *arena,
                          PreviewToken *claims) {
    PreviewToken claimed = *claims;
    Slice rest = token;
    if (!slice_to_int(slice_split(&rest, '.'), &claimed.expires_ms) ||
        claimed.expires_ms < now_ms) {
        return false;
    }
    claimed.key_id = arena_text(arena, slice_split(&rest, '.'));
    Slice genuine = slice_of(preview_token_sign(key, &claimed, arena));
    if (genuine.len != token.len || CRYPTO_memcmp(genuine.data, token.data, token.len) != 0) {
        return false;
    }
    *claims = claimed;
    return true;
}
