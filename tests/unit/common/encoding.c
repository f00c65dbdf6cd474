#include "common/crypto/encoding.h"
#include "common/crypto/hash.h"
#include "tests/unit/support/check.h"

static const struct {
    void (*encode)(Buf *out, Slice bytes);
    bool (*decode)(Buf *out, Slice text);
    const char *sample; /* of FB FF "a~" */
    const char *malformed[3];
} ENCODINGS[] = {
    {hex_encode, hex_decode, "fbff617e", {"a", "0g", "0x00"}},
    {base64_encode, base64_decode, "+/9hfg==", {"A", "AA=A", "AA*A"}},
    {base64url_encode, base64_decode, "-_9hfg", {"AAAAA", "=AAA", "AA.A"}},
    {percent_encode, percent_decode, "%FB%FFa~", {"%", "a%4", "%zz"}},
};

TEST(encoding, each_writes_its_own_form_and_refuses_others) {
    for (size_t i = 0; i < COUNT_OF(ENCODINGS); i++) {
        SCOPED(Buf) out = {0};
        ENCODINGS[i].encode(&out, S("\373\377a~"));
        CHECK_TEXT(out, ENCODINGS[i].sample);
        for (size_t j = 0; j < COUNT_OF(ENCODINGS[i].malformed); j++) {
            CHECK(!ENCODINGS[i].decode(&out, slice_of(ENCODINGS[i].malformed[j])));
        }
    }
}

TEST(encoding, any_bytes_make_the_round_trip) {
    uint64_t seed = 1;
    SCOPED(Buf) bytes = {0};
    for (; bytes.len < 100; buf_add_byte(&bytes, (char)pick(&seed, 256))) {
        for (size_t i = 0; i < COUNT_OF(ENCODINGS); i++) {
            SCOPED(Buf) text = {0};
            SCOPED(Buf) back = {0};
            ENCODINGS[i].encode(&text, buf_slice(&bytes));
            CHECK(ENCODINGS[i].decode(&back, buf_slice(&text)));
            CHECK_TEXT(back, bytes);
        }
    }
}

TEST(encoding, a_key_is_32_bytes_in_hex_or_base64) {
    Digest key;
    CHECK(key_parse(slice_of(repeated("Ff", 32)), &key, problem));
    CHECK_TEXT(digest_slice(&key), repeated("\xff", 32));
    CHECK(key_parse(slice_of(arena_printf(scratch, "%s8=", repeated("/", 42))), &key, problem));
    CHECK_TEXT(digest_slice(&key), repeated("\xff", 32));
    CHECK_FAILS(key_parse(slice_of(repeated("ff", 16)), &key, problem), ERR_INVALID, "32 bytes");
}
