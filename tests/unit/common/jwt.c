#include "common/crypto/jwt.h"
#include "common/crypto/encoding.h"
#include "tests/unit/support/check.h"

#include <jose/openssl.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#define KEY_BITS 1024 /* quick to make, and read like any other size */

DEFINE_OWNED(BIO, BIO_free)
DEFINE_OWNED(EVP_PKEY, EVP_PKEY_free)
DEFINE_OWNED(EVP_MD_CTX, EVP_MD_CTX_free)

typedef enum {
    PKCS1,
    PKCS8,
    ENCRYPTED,
    PUBLIC,
} Form;

static Slice pem_of(EVP_PKEY *key, Form form) {
    OWNED(BIO) out = BIO_new(BIO_s_mem());
    const EVP_CIPHER *cipher = form == ENCRYPTED ? EVP_aes_128_cbc() : NULL;
    CHECK(form == PUBLIC ? PEM_write_bio_PUBKEY(out, key)
          : form == PKCS1
              ? PEM_write_bio_PrivateKey_traditional(out, key, NULL, NULL, 0, NULL, NULL)
              : PEM_write_bio_PrivateKey(out, key, cipher, NULL, 0, NULL, "phrase"));
    char *data = NULL;
    size_t len = (size_t)BIO_get_mem_data(out, &data);
    return arena_copy(scratch, (Slice){data, len});
}

static void check_reads_as(Slice text, const EVP_PKEY *expected) {
    OWNED(json_t) jwk = jwk_from_pem(text, problem);
    OWNED(EVP_PKEY) key = jose_openssl_jwk_to_EVP_PKEY(NULL, jwk);
    CHECK(key && EVP_PKEY_eq(key, expected) == 1);
}

TEST(jwt, reads_a_key_however_it_was_pasted) {
    OWNED(EVP_PKEY) key = EVP_RSA_gen(KEY_BITS);
    const char *breaks[] = {"\n", "\r\n", "\\n", "\\r\\n", "\\\\n", " ", "\n    ", ""};
    for (Form form = PKCS1; form <= PKCS8; form++) {
        for (size_t i = 0; i < COUNT_OF(breaks); i++) {
            SCOPED(Buf) pasted = {0};
            for (Slice rest = pem_of(key, form); rest.len; buf_add_text(&pasted, breaks[i])) {
                buf_add(&pasted, slice_split(&rest, '\n'));
            }
            check_reads_as(buf_slice(&pasted), key);
            check_reads_as(slice_of(arena_printf(scratch, "\"%s\"", pasted.data)), key);
            SCOPED(Buf) wrapped = {0};
            base64_encode(&wrapped, buf_slice(&pasted));
            check_reads_as(buf_slice(&wrapped), key);
        }
    }
}

TEST(jwt, says_what_is_wrong_with_a_key) {
    OWNED(EVP_PKEY) key = EVP_RSA_gen(KEY_BITS);
    OWNED(EVP_PKEY) curve = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    CHECK_FAILS(jwk_from_pem(pem_of(key, ENCRYPTED), problem), ERR_INVALID, "passphrase");
    CHECK_FAILS(jwk_from_pem(pem_of(key, PUBLIC), problem), ERR_INVALID, "public key");
    CHECK_FAILS(jwk_from_pem(pem_of(curve, PKCS8), problem), ERR_INVALID, "not an RSA key");
    CHECK_FAILS(jwk_from_pem(slice_head(pem_of(key, PKCS1), 300), problem), ERR_INVALID,
                "cut short");
    CHECK_FAILS(jwk_from_pem(S("./app.pem"), problem), ERR_INVALID, "the file's content");
}

static Slice unwrapped(Slice text) {
    SCOPED(Buf) bytes = {0};
    CHECK(slice_is_word(text, "-_") && base64_decode(&bytes, text));
    return arena_copy(scratch, buf_slice(&bytes));
}

TEST(jwt, signs_a_token_that_verifies) {
    OWNED(EVP_PKEY) key = EVP_RSA_gen(2048);
    OWNED(json_t) jwk = jwk_from_pem(pem_of(key, PKCS1), problem);
    Slice token = slice_of(jwt_sign(jwk, json_of(quoted("{'iss':'1'}")), scratch, problem));
    Slice rest = token;
    CHECK_JSON(json_of(unwrapped(slice_split(&rest, '.'))), "{'alg':'RS256','typ':'JWT'}");
    CHECK_JSON(json_of(unwrapped(slice_split(&rest, '.'))), "{'iss':'1'}");
    Slice signature = unwrapped(rest);
    OWNED(EVP_MD_CTX) verifier = EVP_MD_CTX_new();
    CHECK(EVP_DigestVerifyInit(verifier, NULL, EVP_sha256(), NULL, key) == 1);
    CHECK(EVP_DigestVerify(verifier, (const unsigned char *)signature.data, signature.len,
                           (const unsigned char *)token.data, token.len - rest.len - 1) == 1);

    OWNED(json_t) keys = json_pack("{s[{ss ss+ ss}]}", "keys", "kty", "RSA", "n",
                                   json_text_at(jwk, "n"), "==", "e", json_text_at(jwk, "e"));
    OWNED(json_t) claims = jwt_verify(token, keys, problem);
    CHECK_JSON(claims, "{'iss':'1'}");
    json_object_set_new(json_array_get(json_at(keys, "keys"), 0), "alg", json_string("PS256"));
    CHECK_FAILS(jwt_verify(token, keys, problem), ERR_INVALID, "none of the issuer's keys");
}
