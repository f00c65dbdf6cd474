#include "common/crypto/ssh_key.h"

#include "common/crypto/encoding.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#define OPENER "-----BEGIN OPENSSH PRIVATE KEY-----"
#define ALGORITHM "ssh-ed25519"
#define SEED_BYTES 32L
#define SIGNATURE_BYTES 64
#define ARMOUR_COLUMNS 70

struct SshKey {
    EVP_PKEY *private;
    Buf public; /* in SSH's wire form */
};

DEFINE_OWNED(EVP_MD_CTX, EVP_MD_CTX_free)

static void put_number(Buf *out, size_t number) {
    for (int shift = 24; shift >= 0; shift -= 8) {
        buf_add_byte(out, (char)(number >> shift));
    }
}

static void put_string(Buf *out, Slice bytes) {
    put_number(out, bytes.len);
    buf_add(out, bytes);
}

static size_t take_number(Slice *rest) {
    size_t number = 0;
    for (size_t i = 0; i < min_size(rest->len, 4); i++) {
        number = number << 8 | (unsigned char)rest->data[i];
    }
    *rest = slice_skip(*rest, 4);
    return number;
}

static Slice take_string(Slice *rest) {
    size_t len = take_number(rest);
    Slice bytes = slice_head(*rest, len);
    *rest = slice_skip(*rest, len);
    return bytes;
}

static bool unarmour(Slice text, Buf *out) {
    SCOPED(Buf) unwrapped = {0};
    SCOPED(Buf) joined = {0};
    if (!slice_contains(text, S(OPENER)) && base64_decode(&unwrapped, text)) {
        text = buf_slice(&unwrapped);
    }
    text = slice_skip(text, slice_find(text, S(OPENER)));
    slice_take_prefix(&text, S(OPENER));
    for (Slice rest = slice_split(&text, '-'); rest.len;) {
        buf_add(&joined, slice_split(&rest, '\\'));
        rest = slice_skip(rest, 1);
    }
    return base64_decode(out, buf_slice(&joined));
}

/* The layout is in PROTOCOL.key of OpenSSH's source. */
SshKey *ssh_key_parse(Slice text, Error *err) {
    SCOPED(Buf) bytes = {0};
    Slice rest = unarmour(text, &bytes) ? buf_slice(&bytes) : S("");
    if (!slice_take_prefix(&rest, S("openssh-key-v1\0"))) {
        fail(err, ERR_INVALID, "is not a private key; make one with `ssh-keygen -t ed25519 -N ''`");
        return NULL;
    }
    if (!slice_is(take_string(&rest), "none")) {
        fail(err, ERR_INVALID, "has a passphrase; remove that with `ssh-keygen -p`");
        return NULL;
    }
    take_string(&rest); /* the key derivation, its options, and the number of keys */
    take_string(&rest);
    take_number(&rest);
    Slice public = take_string(&rest);
    Slice private = slice_skip(take_string(&rest), 8);
    bool is_ed25519 = slice_is(take_string(&private), ALGORITHM);
    take_string(&private);
    Slice pair = take_string(&private);
    EVP_PKEY *loaded =
        is_ed25519 && pair.len == 2 * SEED_BYTES
            ? EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, (const unsigned char *)pair.data,
                                           SEED_BYTES)
            : NULL;
    if (!loaded) {
        fail(err, ERR_INVALID, "is not a whole Ed25519 key, which is the only kind that will do");
        return NULL;
    }
    SshKey *key = NEW(SshKey);
    key->private = loaded;
    buf_add(&key->public, public);
    return key;
}

void ssh_key_free(SshKey *key) {
    if (key) {
        EVP_PKEY_free(key->private);
        buf_free(&key->public);
        free(key);
    }
}

static void put_terms(Buf *out, const char *purpose) {
    put_string(out, slice_of(purpose));
    put_string(out, S(""));
    put_string(out, S("sha512"));
}

static void armour(Buf *out, Slice bytes) {
    SCOPED(Buf) text = {0};
    base64_encode(&text, bytes);
    buf_add(out, S("-----BEGIN SSH SIGNATURE-----\n"));
    for (Slice rest = buf_slice(&text); rest.len; rest = slice_skip(rest, ARMOUR_COLUMNS)) {
        buf_add(out, slice_head(rest, ARMOUR_COLUMNS));
        buf_add_byte(out, '\n');
    }
    buf_add(out, S("-----END SSH SIGNATURE-----\n"));
}

/* And this is in PROTOCOL.sshsig. */
bool ssh_sign(Buf *out, const SshKey *key, const char *purpose, Slice message, Error *err) {
    unsigned char hash[SHA512_DIGEST_LENGTH];
    SHA512((const unsigned char *)message.data, message.len, hash);
    SCOPED(Buf) covered = {0};
    buf_add(&covered, S("SSHSIG"));
    put_terms(&covered, purpose);
    put_string(&covered, (Slice){(const char *)hash, sizeof hash});

    unsigned char raw[SIGNATURE_BYTES];
    size_t raw_len = sizeof raw;
    OWNED(EVP_MD_CTX) context = EVP_MD_CTX_new();
    if (!context || EVP_DigestSignInit(context, NULL, NULL, NULL, key->private) != 1 ||
        EVP_DigestSign(context, raw, &raw_len, (const unsigned char *)covered.data, covered.len) !=
            1) {
        return fail(err, ERR_SYSTEM, "OpenSSL cannot sign with Ed25519");
    }
    SCOPED(Buf) signature = {0};
    put_string(&signature, S(ALGORITHM));
    put_string(&signature, (Slice){(const char *)raw, raw_len});

    SCOPED(Buf) whole = {0};
    buf_add(&whole, S("SSHSIG"));
    put_number(&whole, 1);
    put_string(&whole, buf_slice(&key->public));
    put_terms(&whole, purpose);
    put_string(&whole, buf_slice(&signature));
    armour(out, buf_slice(&whole));
    return true;
}
