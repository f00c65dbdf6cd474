/* RSA private keys, and the JSON Web Tokens that they sign. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

typedef struct evp_pkey_st RsaKey;

/*
 * Reads PKCS#1 or PKCS#8 PEM as people paste it: with CRLF, with its line breaks written as
 * "\n" or turned into spaces, or wrapped whole in base64. Errors never quote the key.
 */
RsaKey *rsa_key_parse(Slice text, Error *err);
void rsa_key_free(RsaKey *key);
DEFINE_OWNED(RsaKey, rsa_key_free)

/* Appends a token with these claims, signed with RS256. */
bool jwt_sign(Buf *out, RsaKey *key, Slice claims_json, Error *err);
