#include "services/driver/broker/hello.h"

#define RECORD_PREFIX_BYTES 3 /* its type and version */
#define VERSION_AND_RANDOM_BYTES 34

/* Takes `skipped` bytes, then a length of `width` bytes and that many more, which are `*out`. */
static bool take_vector(Slice *rest, size_t skipped, size_t width, Slice *out) {
    if (rest->len < skipped + width) {
        return false;
    }
    size_t len = 0;
    for (size_t i = 0; i < width; i++) {
        len = len << 8 | (unsigned char)rest->data[skipped + i];
    }
    *out = slice_head(slice_skip(*rest, skipped + width), len);
    *rest = slice_skip(*rest, skipped + width + len);
    return out->len == len;
}

bool hello_is_whole(Slice bytes) {
    return take_vector(&bytes, RECORD_PREFIX_BYTES, 2, &(Slice){0});
}

bool hello_server_name(Slice bytes, Slice *out) {
    Slice record;
    Slice hello;
    Slice unused;
    Slice extensions = {0};
    if (!take_vector(&bytes, RECORD_PREFIX_BYTES, 2, &record) ||
        !take_vector(&record, 1, 3, &hello) ||
        !take_vector(&hello, VERSION_AND_RANDOM_BYTES, 1, &unused) || /* the session */
        !take_vector(&hello, 0, 2, &unused) ||                        /* the ciphers */
        !take_vector(&hello, 0, 1, &unused) ||                        /* the compressions */
        (hello.len && !take_vector(&hello, 0, 2, &extensions))) {
        return false;
    }
    Slice name = {0};
    while (extensions.len) {
        bool names_server = slice_starts_with(extensions, S("\0\0"));
        Slice body;
        Slice names;
        if (!take_vector(&extensions, 2, 2, &body) ||
            (names_server && (name.len || !take_vector(&body, 0, 2, &names) ||
                              !take_vector(&names, 1, 2, &name) || names.len))) {
            return false;
        }
    }
    *out = name;
    return true;
}
