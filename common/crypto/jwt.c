#include "common/crypto/jwt.h"

#include "common/crypto/encoding.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>

#define RSA_MIN_BITS 2048
#define NUMBER_MAX_BYTES (2 * KIB)

DEFINE_OWNED(BIGNUM, BN_free)
DEFINE_OWNED(ECDSA_SIG, ECDSA_SIG_free)
DEFINE_OWNED(EVP_MD_CTX, EVP_MD_CTX_free)
DEFINE_OWNED(EVP_PKEY, EVP_PKEY_free)
DEFINE_OWNED(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
DEFINE_OWNED(OSSL_PARAM, OSSL_PARAM_free)
DEFINE_OWNED(OSSL_PARAM_BLD, OSSL_PARAM_BLD_free)

typedef struct {
    const char *name;
    const char *digest;
    int padding;       /* for RSA */
    const char *curve; /* for ECDSA */
    size_t half_bytes; /* of an ECDSA signature */
} Algorithm;

static const Algorithm ALGORITHMS[] = {
    {"RS256", "SHA256", RSA_PKCS1_PADDING},
    {"RS384", "SHA384", RSA_PKCS1_PADDING},
    {"RS512", "SHA512", RSA_PKCS1_PADDING},
    {"PS256", "SHA256", RSA_PKCS1_PSS_PADDING},
    {"ES256", "SHA256", .curve = "P-256", .half_bytes = 32},
    {"ES384", "SHA384", .curve = "P-384", .half_bytes = 48},
};

static const Algorithm *algorithm_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(ALGORITHMS); i++) {
        if (text_equal(ALGORITHMS[i].name, name)) {
            return &ALGORITHMS[i];
        }
    }
    return NULL;
}

static BIGNUM *number_of(Slice bytes) {
    return BN_bin2bn((const unsigned char *)bytes.data, (int)bytes.len, NULL);
}

static BIGNUM *number_at(const json_t *jwk, const char *name) {
    SCOPED(Buf) bytes = {.limit = NUMBER_MAX_BYTES};
    return base64_decode(&bytes, json_slice_at(jwk, name)) && bytes.len && !bytes.overflowed
               ? number_of(buf_slice(&bytes))
               : NULL;
}

static EVP_PKEY *key_from(const char *type, OSSL_PARAM_BLD *builder) {
    OWNED(OSSL_PARAM) params = OSSL_PARAM_BLD_to_param(builder);
    OWNED(EVP_PKEY_CTX) context = EVP_PKEY_CTX_new_from_name(NULL, type, NULL);
    EVP_PKEY *key = NULL;
    if (EVP_PKEY_fromdata_init(context) == 1) {
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, params);
    }
    return key;
}

static EVP_PKEY *rsa_key_of(const json_t *jwk) {
    OWNED(BIGNUM) modulus = number_at(jwk, "n");
    OWNED(BIGNUM) exponent = number_at(jwk, "e");
    if (!modulus || !exponent || BN_num_bits(modulus) < RSA_MIN_BITS) {
        return NULL;
    }
    OWNED(OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new();
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent);
    return key_from("RSA", builder);
}

static EVP_PKEY *curve_key_of(const json_t *jwk, const char *curve) {
    SCOPED(Buf) point = {.limit = NUMBER_MAX_BYTES};
    buf_add_byte(&point, POINT_CONVERSION_UNCOMPRESSED);
    if (!text_equal(json_text_at(jwk, "crv"), curve) ||
        !base64_decode(&point, json_slice_at(jwk, "x")) ||
        !base64_decode(&point, json_slice_at(jwk, "y"))) {
        return NULL;
    }
    OWNED(OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new();
    OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, curve, 0);
    OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point.data, point.len);
    return key_from("EC", builder);
}

/* A token holds the two numbers side by side, and OpenSSL takes DER. */
static bool ecdsa_to_der(Buf *signature, size_t half_bytes) {
    if (signature->len != 2 * half_bytes) {
        return false;
    }
    OWNED(ECDSA_SIG) pair = ECDSA_SIG_new();
    ECDSA_SIG_set0(pair, number_of(slice_head(buf_slice(signature), half_bytes)),
                   number_of(slice_tail(buf_slice(signature), half_bytes)));
    unsigned char *der = NULL;
    int len = i2d_ECDSA_SIG(pair, &der);
    buf_set(signature, (Slice){(const char *)der, (size_t)max_int(len, 0)});
    OPENSSL_free(der);
    return len > 0;
}

static bool is_signed_by(const json_t *jwk, const Algorithm *algorithm, Slice message,
                         Slice signature) {
    OWNED(EVP_PKEY) key = algorithm->curve ? curve_key_of(jwk, algorithm->curve) : rsa_key_of(jwk);
    OWNED(EVP_MD_CTX) verifier = EVP_MD_CTX_new();
    EVP_PKEY_CTX *options = NULL;
    bool genuine =
        key &&
        EVP_DigestVerifyInit_ex(verifier, &options, algorithm->digest, NULL, NULL, key, NULL) ==
            1 &&
        (algorithm->curve || EVP_PKEY_CTX_set_rsa_padding(options, algorithm->padding) == 1) &&
        EVP_DigestVerify(verifier, (const unsigned char *)signature.data, signature.len,
                         (const unsigned char *)message.data, message.len) == 1;
    ERR_clear_error();
    return genuine;
}

static bool is_unset_or(const json_t *object, const char *name, const char *value) {
    return !json_at(object, name) || text_equal(json_text_at(object, name), value);
}

static json_t *decode_part(Slice part) {
    SCOPED(Buf) text = {0};
    OWNED(json_t) value =
        base64_decode(&text, part) ? json_parse(buf_slice(&text), IGNORE_ERROR) : NULL;
    return json_is_object(value) ? STEAL(value) : NULL;
}

json_t *jwt_verify(Slice token, const json_t *key_set, Error *err) {
    Slice rest = token;
    OWNED(json_t) header = decode_part(slice_split(&rest, '.'));
    OWNED(json_t) claims = decode_part(slice_split(&rest, '.'));
    SCOPED(Buf) signature = {0};
    if (!header || !claims || slice_count(token, S(".")) != 2 || json_at(header, "crit") ||
        !base64_decode(&signature, rest)) {
        fail(err, ERR_INVALID, "it is not a signed JSON Web Token");
        return NULL;
    }
    const Algorithm *algorithm = algorithm_named(json_text_at(header, "alg"));
    if (!algorithm) {
        fail(err, ERR_INVALID, "its algorithm, \"%.20s\", is not accepted; use RS256",
             json_text_at(header, "alg"));
        return NULL;
    }
    bool well_formed = !algorithm->curve || ecdsa_to_der(&signature, algorithm->half_bytes);
    const json_t *keys = json_at(key_set, "keys");
    for (size_t i = 0; well_formed && i < json_array_size(keys); i++) {
        const json_t *jwk = json_array_get(keys, i);
        if (is_unset_or(header, "kid", json_text_at(jwk, "kid")) &&
            is_unset_or(jwk, "use", "sig") && is_unset_or(jwk, "alg", algorithm->name) &&
            is_signed_by(jwk, algorithm, slice_head(token, token.len - rest.len - 1),
                         buf_slice(&signature))) {
            return STEAL(claims);
        }
    }
    fail(err, ERR_INVALID, "none of the issuer's keys signed it");
    return NULL;
}
