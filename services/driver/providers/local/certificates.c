#include "services/driver/providers/local/certificates.h"

#include "common/base/json.h"
#include "common/crypto/encoding.h"
#include "common/io/file.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>

#define ALL "ca-certificates.crt"
#define ADDED "outboard.pem"
#define APT "outboard-apt.conf"
#define WGET "outboard-wgetrc"
#define CHROMIUM "chromium.json"

#define JKS_HEADER "\xfe\xed\xfe\xed\0\0\0\2"
#define JKS_TRUSTED_ENTRY 2
/* A store's checksum begins with the password "changeit" in UTF-16, and with this fixed phrase. */
#define JKS_SALT "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite"

DEFINE_OWNED(BIO, BIO_free)

static Slices decode_all(Slice pem, Arena *arena) {
    Slices all = {0};
    OWNED(BIO) source = BIO_new_mem_buf(pem.data, (int)pem.len);
    unsigned char *der = NULL;
    long len = 0;
    while (PEM_bytes_read_bio(&der, &len, NULL, PEM_STRING_X509, source, NULL, NULL)) {
        *ARRAY_PUSH(arena, &all) = arena_copy(arena, (Slice){(const char *)der, (size_t)len});
        OPENSSL_free(der);
    }
    ERR_clear_error();
    return all;
}

static void add_number(Buf *out, uint64_t number, int bytes) {
    while (bytes-- > 0) {
        buf_add_byte(out, (char)(number >> (bytes * 8)));
    }
}

static void add_counted(Buf *out, Slice bytes, int count_bytes) {
    add_number(out, bytes.len, count_bytes);
    buf_add(out, bytes);
}

/* Every Java reads JKS. It trusts PKCS #12 only with a mark that OpenSSL 3.0 cannot write. */
static Slice java_store(Slices certificates, Arena *arena) {
    SCOPED(Buf) store = {0};
    buf_add(&store, S(JKS_SALT JKS_HEADER));
    add_number(&store, certificates.count, 4);
    for (size_t i = 0; i < certificates.count; i++) {
        add_number(&store, JKS_TRUSTED_ENTRY, 4);
        add_counted(&store, SLICE_INT((int64_t)i), 2); /* This is its alias. */
        add_number(&store, 0, 8);                      /* This is its date. */
        add_counted(&store, S("X.509"), 2);
        add_counted(&store, certificates.items[i], 4);
    }
    unsigned char checksum[SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *)store.data, store.len, checksum);
    buf_add(&store, (Slice){(const char *)checksum, sizeof checksum});
    return arena_copy(arena, slice_skip(buf_slice(&store), S(JKS_SALT).len));
}

static Slice chromium_policy(Slices certificates, Arena *arena) {
    json_t *list = json_array();
    OWNED(json_t) policy = json_pack("{so}", "CACertificates", list);
    SCOPED(Buf) text = {0};
    EACH (der, certificates) {
        base64_encode(&text, *der);
        json_array_append_new(list, json_text(buf_slice(&text)));
        buf_clear(&text);
    }
    json_write(&text, policy);
    return arena_copy(arena, buf_slice(&text));
}

bool certificates_write(const Trust *trust, const char *folder, Error *err) {
    SCOPED(Arena) arena = {0};
    Slice all =
        slice_of(arena_printf(&arena, "%s%s", buf_text(&trust->system), buf_text(&trust->added)));
    Slices decoded = decode_all(all, &arena);
    const struct {
        const char *name;
        Slice content;
    } files[] = {
        {ALL, all},
        {ADDED, buf_slice(&trust->added)},
        {APT, S("Acquire::https::CAInfo \"" IMAGE_CERTIFICATES "/" ALL "\";\n")},
        {WGET, S("ca_certificate = " IMAGE_CERTIFICATES "/" ALL "\n")},
        {JAVA_STORE, java_store(decoded, &arena)},
        {CHROMIUM, chromium_policy(decoded, &arena)},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!file_replace(path_join(&arena, folder, files[i].name), files[i].content, 0644,
                          FILE_SURVIVES_CRASH, err)) {
            return false;
        }
    }
    return true;
}

static void point(const char *variable, const char *inside, const char *name, Arena *arena,
                  Strings *args) {
    strings_extend(arena, args, STRINGS("--setenv", variable, path_join(arena, inside, name)));
}

void certificates_add_args(const char *inside, Arena *arena, Strings *args) {
    EACH (variable, STRINGS("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT",
                            "REQUESTS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE")) {
        point(*variable, inside, ALL, arena, args);
    }
    /* These add to a list of their own, and would read all the rest at every start. */
    EACH (variable, STRINGS("NODE_EXTRA_CA_CERTS", "DENO_CERT")) {
        point(*variable, inside, ADDED, arena, args);
    }
    const char *java = arena_printf(arena, "-Djavax.net.ssl.trustStore=%s/" JAVA_STORE, inside);
    if (text_equal(inside, IMAGE_CERTIFICATES)) {
        /* These know only the system's bundle, which on an image is not ours. */
        point("APT_CONFIG", inside, APT, arena, args);
        point("SYSTEM_WGETRC", inside, WGET, arena, args);
        strings_extend(arena, args, STRINGS("--setenv", "JAVA_TOOL_OPTIONS", java));
    } else {
        /* Java would announce JAVA_TOOL_OPTIONS at each start, and the host's has no need of it. */
        strings_extend(arena, args,
                       STRINGS("--setenv", "MAVEN_OPTS", java, "--setenv", "GRADLE_OPTS", java));
    }
}
