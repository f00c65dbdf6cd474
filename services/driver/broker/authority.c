#include "services/driver/broker/authority.h"

#include "common/io/destination.h"
#include "common/io/tls.h"

#include <openssl/core_names.h>
#include <openssl/param_build.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#define DAY_S (DAY_MS / SECOND_MS)
#define LEAF_DAYS 7
#define POINT_BYTES 65
#define NAME_DIGITS 16

DEFINE_OWNED(BIGNUM, BN_clear_free)
DEFINE_OWNED(BIO, BIO_free)
DEFINE_OWNED(EC_GROUP, EC_GROUP_free)
DEFINE_OWNED(EC_POINT, EC_POINT_free)
DEFINE_OWNED(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
DEFINE_OWNED(OSSL_PARAM, OSSL_PARAM_free)
DEFINE_OWNED(OSSL_PARAM_BLD, OSSL_PARAM_BLD_free)
DEFINE_OWNED(X509_EXTENSION, X509_EXTENSION_free)

struct Authority {
    EVP_PKEY *key;
    X509 *certificate;
    EVP_PKEY *leaf_key;
    TlsContext *server;
};

static EVP_PKEY *key_from(Digest seed) {
    seed.bytes[0] &= INT8_MAX; /* This puts it below the order of the curve. */
    OWNED(EC_GROUP) curve = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
    OWNED(BIGNUM) scalar = BN_bin2bn(seed.bytes, sizeof seed.bytes, NULL);
    OWNED(EC_POINT) point = EC_POINT_new(curve);
    unsigned char public[POINT_BYTES];
    REQUIRE(EC_POINT_mul(curve, point, scalar, NULL, NULL, NULL) &&
            EC_POINT_point2oct(curve, point, POINT_CONVERSION_UNCOMPRESSED, public, sizeof public,
                               NULL));
    OWNED(OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new();
    REQUIRE(
        OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, "prime256v1", 0) &&
        OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_PRIV_KEY, scalar) &&
        OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, public, sizeof public));
    OWNED(OSSL_PARAM) parameters = OSSL_PARAM_BLD_to_param(builder);
    OWNED(EVP_PKEY_CTX) context = EVP_PKEY_CTX_new_from_name(NULL, "EC", NULL);
    EVP_PKEY *key = NULL;
    REQUIRE(EVP_PKEY_fromdata_init(context) == 1 &&
            EVP_PKEY_fromdata(context, &key, EVP_PKEY_KEYPAIR, parameters) == 1);
    return key;
}

static X509 *certificate_new(EVP_PKEY *key, const char *name, Digest serial) {
    X509 *certificate = X509_new();
    uint64_t number = 0;
    memcpy(&number, serial.bytes, sizeof number);
    REQUIRE(certificate && X509_set_version(certificate, X509_VERSION_3) &&
            ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), number | 1) &&
            X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                       (const unsigned char *)name, -1, -1, 0) &&
            X509_set_pubkey(certificate, key));
    return certificate;
}

static void extend(X509 *certificate, X509 *issuer, int kind, const char *value) {
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    OWNED(X509_EXTENSION) extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
    REQUIRE(extension && X509_add_ext(certificate, extension, -1));
}

static void sign(X509 *certificate, X509 *issuer, EVP_PKEY *key) {
    extend(certificate, issuer, NID_subject_key_identifier, "hash");
    extend(certificate, issuer, NID_authority_key_identifier, "keyid:always");
    REQUIRE(X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
            X509_sign(certificate, key, EVP_sha256()));
}

static X509 *root_for(EVP_PKEY *key, Digest identity) {
    SCOPED(Arena) arena = {0};
    const char *name =
        arena_printf(&arena, "Outboard broker %.*s", NAME_DIGITS, digest_hex(&identity, &arena));
    X509 *root = certificate_new(key, name, identity);
    REQUIRE(ASN1_TIME_set_string_X509(X509_getm_notBefore(root), "20200101000000Z") &&
            ASN1_TIME_set_string_X509(X509_getm_notAfter(root), "21200101000000Z"));
    extend(root, root, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    extend(root, root, NID_key_usage, "critical,keyCertSign");
    sign(root, root, key);
    return root;
}

static X509 *leaf_for(const Authority *authority, const char *host) {
    SCOPED(Arena) arena = {0};
    X509 *root = authority->certificate;
    X509 *leaf = certificate_new(authority->leaf_key, "Outboard broker", random_digest());
    REQUIRE(X509_gmtime_adj(X509_getm_notBefore(leaf), -DAY_S) &&
            X509_gmtime_adj(X509_getm_notAfter(leaf), LEAF_DAYS * DAY_S));
    const char *kind = ip_parse(slice_of(host), &(Ip){0}) ? "IP" : "DNS";
    extend(leaf, root, NID_subject_alt_name, arena_printf(&arena, "%s:%s", kind, host));
    extend(leaf, root, NID_basic_constraints, "critical,CA:FALSE");
    extend(leaf, root, NID_key_usage, "critical,digitalSignature");
    extend(leaf, root, NID_ext_key_usage, "serverAuth");
    sign(leaf, root, authority->key);
    return leaf;
}

static int choose_protocol(TlsSession *session, const unsigned char **out, unsigned char *out_len,
                           const unsigned char *offered, unsigned offered_len, void *arg) {
    Slice wanted = S("\x08http/1.1");
    *out = (const unsigned char *)wanted.data + 1;
    *out_len = (unsigned char)(wanted.len - 1);
    return slice_contains((Slice){(const char *)offered, offered_len}, wanted)
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_NOACK;
}

Authority *authority_new(const Digest *key) {
    Authority *authority = NEW(Authority);
    authority->key = key_from(hmac_sha256(key, S("broker authority key")));
    authority->certificate = root_for(authority->key, hmac_sha256(key, S("broker authority name")));
    authority->leaf_key = key_from(random_digest());
    TlsContext *server = authority->server = SSL_CTX_new(TLS_server_method());
    REQUIRE(server && SSL_CTX_set_min_proto_version(server, TLS1_2_VERSION));
    SSL_CTX_set_alpn_select_cb(server, choose_protocol, NULL);
    SSL_CTX_set_session_cache_mode(server, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(server, SSL_OP_NO_TICKET);
    SSL_CTX_set_mode(server, SSL_MODE_NO_AUTO_CHAIN); /* The leaf is sent alone. */
    SSL_CTX_set_num_tickets(server, 0);
    return authority;
}

void authority_free(Authority *authority) {
    if (authority) {
        SSL_CTX_free(authority->server);
        EVP_PKEY_free(authority->leaf_key);
        X509_free(authority->certificate);
        EVP_PKEY_free(authority->key);
        free(authority);
    }
}

void authority_write(const Authority *authority, Buf *out) {
    OWNED(BIO) memory = BIO_new(BIO_s_mem());
    REQUIRE(memory && PEM_write_bio_X509(memory, authority->certificate));
    char *text = NULL;
    long len = BIO_get_mem_data(memory, &text);
    buf_add(out, (Slice){text, (size_t)len});
}

void leaf_free(Leaf *leaf) {
    X509_free(STEAL(leaf->certificate));
}

bool authority_accept(const Authority *authority, Socket *client, Leaf *kept, const char *host,
                      Deadline deadline, Error *err) {
    SCOPED(Leaf) passing = {0};
    Leaf *leaf = kept ? kept : &passing;
    if (llabs(clock_now_ms() - leaf->made_ms) >= DAY_MS) {
        leaf_free(leaf);
        *leaf = (Leaf){leaf_for(authority, host), clock_now_ms()};
    }
    TlsSession *session = SSL_new(authority->server);
    REQUIRE(session &&
            SSL_use_cert_and_key(session, leaf->certificate, authority->leaf_key, NULL, 1));
    SSL_set_accept_state(session);
    return tls_start(client, session, deadline, err);
}
