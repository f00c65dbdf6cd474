#include "common/crypto/rsa.h"

#include "common/crypto/encoding.h"

#include <openssl/err.h>
#include <openssl/evp.h>

DEFINE_OWNED(EVP_MD_CTX, EVP_MD_CTX_free)

/* What lies between the BEGIN and END lines, without backslash escapes. */
static bool pem_body(Slice pem, Buf *out) {
    size_t begin = slice_find(pem, S("KEY-----"));
    Slice body = slice_skip(slice_skip(pem, begin), S("KEY-----").len);
    size_t end = slice_find(body, S("-----END"));
    if (end == NOT_FOUND) {
        return false;
    }
    for (size_t i = 0; i < end; i++) {
        bool escape = body.data[i] == '\\' || (i > 0 && body.data[i - 1] == '\\');
        if (!escape) {
            buf_add_byte(out, body.data[i]);
        }
    }
    return true;
}

static const char *describe_fault(Slice pem) {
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

RsaKey *rsa_key_parse(Slice text, Error *err) {
    SCOPED(Buf) unwrapped = {0};
    if (!slice_contains(text, S("-----BEGIN")) && base64_decode(&unwrapped, text)) {
        text = buf_slice(&unwrapped);
    }
    SCOPED(Buf) body = {0};
    SCOPED(Buf) der = {0};
    OWNED(RsaKey) key = NULL;
    if (pem_body(text, &body) && base64_decode(&der, buf_slice(&body))) {
        const unsigned char *cursor = (const unsigned char *)buf_text(&der);
        key = d2i_AutoPrivateKey(NULL, &cursor, (long)der.len);
        ERR_clear_error();
    }
    if (!key || !EVP_PKEY_is_a(key, "RSA")) {
        fail(err, ERR_INVALID, "%s", describe_fault(text));
        return NULL;
    }
    return STEAL(key);
}

void rsa_key_free(RsaKey *key) {
    EVP_PKEY_free(key);
}

bool jwt_sign(Buf *out, RsaKey *key, Slice claims_json, Error *err) {
    SCOPED(Buf) token = {0};
    base64url_encode(&token, S("{\"alg\":\"RS256\",\"typ\":\"JWT\"}"));
    buf_add_byte(&token, '.');
    base64url_encode(&token, claims_json);

    size_t len = (size_t)EVP_PKEY_get_size(key);
    OWNED(char) signature = mem_alloc(len);
    OWNED(EVP_MD_CTX) signer = EVP_MD_CTX_new();
    if (EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) != 1 ||
        EVP_DigestSign(signer, (unsigned char *)signature, &len, (unsigned char *)token.data,
                       token.len) != 1) {
        ERR_clear_error();
        return fail(err, ERR_INVALID, "the private key cannot sign with RS256");
    }
    buf_printf(out, "%s.", token.data);
    base64url_encode(out, (Slice){signature, len});
    return true;
}
