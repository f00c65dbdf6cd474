#include "services/driver/providers/local/certificates.h"

#include "common/io/file.h"

#define ALL "ca-certificates.crt"
#define ADDED "outboard.pem"
#define APT "outboard-apt.conf"
#define WGET "outboard-wgetrc"

bool certificates_write(const Trust *trust, const char *folder, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *added = buf_text(&trust->added);
    const char *const files[][2] = {
        {ALL, arena_printf(&arena, "%s%s", buf_text(&trust->system), added)},
        {ADDED, added},
        {APT, "Acquire::https::CAInfo \"" IMAGE_CERTIFICATES "/" ALL "\";\n"},
        {WGET, "ca_certificate = " IMAGE_CERTIFICATES "/" ALL "\n"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!file_replace(path_join(&arena, folder, files[i][0]), slice_of(files[i][1]), 0644,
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
    /* These know only the system's bundle, which on an image is not ours. */
    if (text_equal(inside, IMAGE_CERTIFICATES)) {
        point("APT_CONFIG", inside, APT, arena, args);
        point("SYSTEM_WGETRC", inside, WGET, arena, args);
    }
}
