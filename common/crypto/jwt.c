#include "common/crypto/jwt.h"

#include "common/crypto/encoding.h"

#include <jose/jose.h>
#include <jose/openssl.h>
#include <openssl/err.h>

DEFINE_OWNED(EVP_PKEY, EVP_PKEY_free)
DEFINE_OWNED(jose_cfg_t, jose_cfg_decref)

static void discard_message(void *arg, const char *file, int line, uint64_t code,
                            const char *format, va_list args) {
}

/* By default, libjose prints its errors. */
static jose_cfg_t *quiet_config(void) {
    jose_cfg_t *config = jose_cfg();
    jose_cfg_set_err_func(config, discard_message, NULL);
    return config;
}

static const char *describe_fault(Slice text) {
    SCOPED(Buf) unwrapped = {0};
    bool wrapped = !slice_contains(text, S("-----BEGIN")) && base64_decode(&unwrapped, text);
    Slice pem = wrapped ? buf_slice(&unwrapped) : text;
    if (slice_contains(pem, S("ENCRYPTED"))) {
        return "is protected by a passphrase; remove it with `openssl rsa -in KEY.pem`";
    }
    if (slice_contains(pem, S("PUBLIC KEY"))) {
        return "is a public key; the private key is needed";
    }
    if (slice_contains(pem, S("-----BEGIN"))) {
        return "is cut short, damaged or not an RSA key";
    }
    return "is not a PEM private key; give the file's content, from its -----BEGIN line on";
}

json_t *jwk_from_pem(Slice text, Error *err) {
    SCOPED(Buf) der = {0};
    OWNED(EVP_PKEY) key = NULL;
    if (pem_decode(&der, text)) {
        const unsigned char *cursor = (const unsigned char *)buf_text(&der);
        key = d2i_AutoPrivateKey(NULL, &cursor, (long)der.len);
    }
    json_t *jwk =
        key && EVP_PKEY_is_a(key, "RSA") ? jose_openssl_jwk_from_EVP_PKEY(NULL, key) : NULL;
    ERR_clear_error();
    if (!jwk) {
        fail(err, ERR_INVALID, "%s", describe_fault(text));
    }
    return jwk;
}

const char *jwt_sign(const json_t *key, const json_t *claims, Arena *arena, Error *err) {
    OWNED(jose_cfg_t) config = quiet_config();
    OWNED(json_t) jws = json_pack("{so}", "payload", jose_b64_enc_dump(claims));
    OWNED(json_t) header = json_pack("{s{ss ss}}", "protected", "alg", "RS256", "typ", "JWT");
    if (!jose_jws_sig(config, jws, header, key)) {
        ERR_clear_error();
        return fail_null(err, ERR_INVALID, "the private key cannot sign with RS256");
    }
    return arena_printf(arena, "%s.%s.%s", json_text_at(jws, "protected"),
                        json_text_at(jws, "payload"), json_text_at(jws, "signature"));
}

/*
 * libjose is given only the public members, as text, since it leaks memory on some others. Some
 * issuers also pad the numbers, which it refuses.
 */
static json_t *public_key_of(const json_t *jwk) {
    json_t *key =
        json_pack("{ss ss}", "kty", json_text_at(jwk, "kty"), "crv", json_text_at(jwk, "crv"));
    EACH (name, STRINGS("n", "e", "x", "y")) {
        SCOPED(Buf) number = {0};
        base64_decode(&number, json_slice_at(jwk, *name));
        json_object_set_new(key, *name, jose_b64_enc(buf_text(&number), number.len));
    }
    return key;
}

static bool is_unset_or(const json_t *object, const char *name, const char *value) {
    return !json_at(object, name) || text_equal(json_text_at(object, name), value);
}

/* libjose 11 lets some keys for another algorithm through, so that is checked here. */
static bool is_signed_by(const json_t *jws, const json_t *header, const json_t *jwk) {
    if (!is_unset_or(header, "kid", json_text_at(jwk, "kid")) || !is_unset_or(jwk, "use", "sig") ||
        !is_unset_or(jwk, "alg", json_text_at(header, "alg"))) {
        return false;
    }
    OWNED(jose_cfg_t) config = quiet_config();
    OWNED(json_t) key = public_key_of(jwk);
    bool genuine = jose_jws_ver(config, jws, NULL, key, false);
    ERR_clear_error();
    return genuine;
}

static json_t *decode_part(const json_t *jws, const char *name) {
    SCOPED(Buf) text = {0};
    OWNED(json_t) value = base64_decode(&text, json_slice_at(jws, name))
                              ? json_parse(buf_slice(&text), IGNORE_ERROR)
                              : NULL;
    return json_is_object(value) ? STEAL(value) : NULL;
}

json_t *jwt_verify(Slice token, const json_t *key_set, Error *err) {
    OWNED(json_t) jws = json_object();
    Slice rest = token;
    EACH (part, STRINGS("protected", "payload", "signature")) {
        json_object_set_new(jws, *part, json_text(slice_split(&rest, '.')));
    }
    OWNED(json_t) header = decode_part(jws, "protected");
    OWNED(json_t) claims = decode_part(jws, "payload");
    if (!header || !claims || slice_count(token, S(".")) != 2 || json_at(header, "crit")) {
        return fail_null(err, ERR_INVALID, "it is not a signed JSON Web Token");
    }
    const char *algorithm = json_text_at(header, "alg");
    if (!strings_have(STRINGS("RS256", "RS384", "RS512", "PS256", "ES256", "ES384"), algorithm)) {
        return fail_null(err, ERR_INVALID, "its algorithm, \"%.20s\", is not accepted; use RS256",
                         algorithm);
    }
    JSON_EACH (item, json_at(key_set, "keys")) {
        if (is_signed_by(jws, header, item)) {
            return STEAL(claims);
        }
    }
    return fail_null(err, ERR_INVALID, "none of the issuer's keys signed it");
}
