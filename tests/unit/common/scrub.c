#include "common/crypto/scrub.h"
#include "common/crypto/encoding.h"
#include "common/crypto/seal.h"
#include "tests/unit/support/check.h"

#define SECRET "tok/3n+with \"all\"&kinds~0f=bytes?"

static Scrubber *knowing(const char *secret) {
    Scrubber *scrubber = scrubber_new();
    scrubber_add(scrubber, slice_of(secret), "<S>");
    return scrubber;
}

static Slice clean(const Scrubber *scrubber, const char *text) {
    return scrub(scrubber, scratch, slice_of(text));
}

TEST(scrub, finds_each_form) {
    OWNED(Scrubber) scrubber = knowing(SECRET);
    CHECK_TEXT(clean(scrubber, "a" SECRET SECRET "b"), "a<S><S>b");
    CHECK_TEXT(clean(scrubber, "?t=tok%2F3n%2Bwith%20%22all%22%26kinds~0f%3Dbytes%3F"), "?t=<S>");
    CHECK_TEXT(clean(scrubber, "tok%2F3n%2Bwith+%22all%22%26kinds%7E0f%3Dbytes%3F"), "<S>");
    CHECK_TEXT(clean(scrubber, "tok/3n+with \\\"all\\\"&kinds~0f=bytes?"), "<S>");
    EACH (before, STRINGS("", "u", "u:", "me:")) {
        SCOPED(Buf) text = {0};
        Slice joined = slice_of(arena_printf(scratch, "%s" SECRET "\n", *before));
        base64_encode(&text, joined);
        base64url_encode(&text, joined);
        CHECK_INT(slice_count(clean(scrubber, text.data), S("<S>")), 2);
        CHECK(clean(scrubber, text.data).len <= 22);
    }
    CHECK_TEXT(clean(scrubber, "tok/3n+with nothing"), "tok/3n+with nothing");
}

TEST(scrub, takes_lines_one_by_one_and_leaves_short_values) {
    OWNED(Scrubber) scrubber =
        knowing("-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\r\nAQEFAASCBKcwggSjAgEAAoIB\n");
    scrubber_add(scrubber, S("true"), "<T>");
    CHECK_TEXT(clean(scrubber, "+-----BEGIN KEY-----\n+MIIEvQIBADANBgkqhkiG9w0B\n true"),
               "+-----BEGIN KEY-----\n+<S>\n true");
}

TEST(scrub, gives_the_same_however_the_bytes_are_cut) {
    OWNED(Scrubber) scrubber = knowing(SECRET);
    uint64_t seed = 5;
    for (int round = 0; round < 300; round++) {
        SCOPED(Buf) text = {0};
        SCOPED(Buf) held = {0};
        SCOPED(Buf) out = {0};
        for (int part = 0; part < 8; part++) {
            Slice parts[] = {S(SECRET), slice_head(S(SECRET), pick(&seed, 30)), S("\n"), S("x\0")};
            buf_add(&text, parts[pick(&seed, COUNT_OF(parts))]);
        }
        for (Slice rest = buf_slice(&text); rest.len;) {
            size_t count = 1 + pick(&seed, 40);
            scrub_piece(scrubber, &held, &out, slice_head(rest, count));
            rest = slice_skip(rest, count);
        }
        scrub_end(scrubber, &held, &out);
        CHECK_TEXT(out, scrub(scrubber, scratch, buf_slice(&text)));
    }
}

TEST(scrub, treats_a_cut_the_same_whether_or_not_a_guess_is_right) {
    OWNED(Scrubber) scrubber = knowing("sk-0123456789");
    EACH (guess, STRINGS("sk-01234", "sk-99999")) {
        SCOPED(Buf) out = {0};
        CHECK_INT(scrub_head(scrubber, &out, slice_of(arena_printf(scratch, "is %s", *guess))), 3);
        CHECK_INT(scrub_tail(scrubber, &out, slice_of(arena_printf(scratch, "%s it", *guess))), 8);
        CHECK_TEXT(out, "is  it");
    }
}

TEST(scrub, finds_a_secret_of_any_length_wherever_it_begins) {
    Slice letters = S("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    for (size_t len = SCRUB_MIN_BYTES; len <= letters.len; len++) {
        OWNED(Scrubber) scrubber = scrubber_new();
        scrubber_add(scrubber, slice_head(letters, len), "<>");
        for (int before = 0; before < 70; before++) {
            const char *text = arena_printf(scratch, "%*s%.*s", before, "", (int)len, letters.data);
            CHECK_TEXT(scrub(scrubber, scratch, slice_of(text)),
                       arena_printf(scratch, "%*s<>", before, ""));
        }
    }
}

TEST(scrub, leaves_json_valid) {
    OWNED(Scrubber) scrubber = knowing("12345678");
    CHECK_TEXT(scrub_json(scrubber, scratch, quoted("{'n':12345678,'s':'\\'12345678\\n'}")),
               quoted("{'n':12345678,'s':'\\'<S>\\n'}"));
}

TEST(seal, opens_only_unchanged_in_its_context_with_its_key) {
    Digest keys[] = {random_digest(), random_digest()};
    Slice sealed = seal(scratch, &keys[1], "here", S("a\0b"));
    Slice plain;
    CHECK(unseal(scratch, (Keys){keys, 2}, "here", sealed, &plain, problem));
    CHECK_TEXT(plain, S("a\0b"));
    CHECK(!slice_equal(sealed, seal(scratch, &keys[1], "here", S("a\0b"))));
    CHECK_FAILS(unseal(scratch, (Keys){keys, 1}, "here", sealed, &plain, problem), ERR_NOT_FOUND,
                "another key");
    CHECK_FAILS(unseal(scratch, (Keys){keys, 2}, "there", sealed, &plain, problem), ERR_INVALID,
                "changed");
    for (size_t i = 0; i < sealed.len; i++) {
        Slice bent = arena_copy(scratch, sealed);
        ((char *)bent.data)[i] ^= 1;
        CHECK(!unseal(scratch, (Keys){keys, 2}, "here", bent, &plain, problem));
        CHECK(!unseal(scratch, (Keys){keys, 2}, "here", slice_head(sealed, i), &plain, problem));
    }
}
