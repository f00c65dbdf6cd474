#include "common/crypto/rsa.h"
#include "common/crypto/encoding.h"
#include "tests/unit/support/check.h"

#include <openssl/pem.h>
#include <openssl/rsa.h>

#define KEY_BITS 1024 /* quick to make, and read like any other size */

DEFINE_OWNED(BIO, BIO_free)
DEFINE_OWNED(EVP_MD_CTX, EVP_MD_CTX_free)

typedef enum {
    PKCS1,
    PKCS8,
    ENCRYPTED,
    PUBLIC,
} Form;

static Slice pem_of(RsaKey *key, Form form) {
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

static void check_reads_as(Slice text, const RsaKey *expected) {
    OWNED(RsaKey) key = rsa_key_parse(text, problem);
    CHECK(key && EVP_PKEY_eq(key, expected) == 1);
}

TEST(rsa, reads_a_key_however_it_was_pasted) {
    OWNED(RsaKey) key = EVP_RSA_gen(KEY_BITS);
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

TEST(rsa, says_what_is_wrong_with_a_key) {
    OWNED(RsaKey) key = EVP_RSA_gen(KEY_BITS);
    OWNED(RsaKey) curve = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    CHECK_FAILS(rsa_key_parse(pem_of(key, ENCRYPTED), problem), ERR_INVALID, "passphrase");
    CHECK_FAILS(rsa_key_parse(pem_of(key, PUBLIC), problem), ERR_INVALID, "public key");
    CHECK_FAILS(rsa_key_parse(pem_of(curve, PKCS8), problem), ERR_INVALID, "not an RSA key");
    CHECK_FAILS(rsa_key_parse(slice_head(pem_of(key, PKCS1), 300), problem), ERR_INVALID,
                "cut short");
    CHECK_FAILS(rsa_key_parse(S("./app.pem"), problem), ERR_INVALID, "the file's content");
}

static Slice unwrapped(Slice text) {
    SCOPED(Buf) bytes = {0};
    CHECK(slice_is_word(text, "-_") && base64_decode(&bytes, text));
    return arena_copy(scratch, buf_slice(&bytes));
}

TEST(rsa, signs_a_token_that_verifies) {
    OWNED(RsaKey) key = EVP_RSA_gen(KEY_BITS);
    SCOPED(Buf) token = {0};
    CHECK(jwt_sign(&token, key, quoted("{'iss':'1'}"), problem));
    Slice rest = buf_slice(&token);
    CHECK_JSON(json_of(unwrapped(slice_split(&rest, '.'))), "{'alg':'RS256','typ':'JWT'}");
    CHECK_JSON(json_of(unwrapped(slice_split(&rest, '.'))), "{'iss':'1'}");
    Slice signature = unwrapped(rest);
    OWNED(EVP_MD_CTX) verifier = EVP_MD_CTX_new();
    CHECK(EVP_DigestVerifyInit(verifier, NULL, EVP_sha256(), NULL, key) == 1);
    CHECK(EVP_DigestVerify(verifier, (const unsigned char *)signature.data, signature.len,
                           (const unsigned char *)token.data, token.len - rest.len - 1) == 1);
}
