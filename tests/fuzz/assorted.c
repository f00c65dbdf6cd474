/* The smaller parsers, several to a target. An input's first byte says which it is for. */
#include "common/base/json.h"
#include "common/base/slice.h"
#include "common/base/utf8.h"
#include "common/crypto/encoding.h"
#include "common/crypto/jwt.h"
#include "common/crypto/scrub.h"
#include "common/http/dial.h"
#include "common/queue/redis.h"
#include "common/wire/compress.h"
#include "proto/session/network.h"
#include "proto/session/policy.h"
#include "services/driver/broker/connection.h"
#include "services/driver/broker/decoder.h"
#include "services/driver/tools/editing/hunks.h"
#include "services/driver/tools/glob.h"
#include "services/driver/tools/html.h"
#include "services/guest/network/names.h"
#include "services/shared/picture.h"
#include "tests/fuzz/fuzz.h"

#include <fnmatch.h>
#include <string.h>

#define DECODED_MAX_BYTES MIB

typedef void Case(Slice input);

static void try_json(Slice input) {
    OWNED(json_t) value = json_parse_repairing(input, problem);
    if (value) {
        OWNED(json_t) again = json_parse(json_dump_in(scratch, value), problem);
        REQUIRE(json_equal(value, again) && json_depth(value) <= JSON_MAX_DEPTH);
    }
    SCOPED(Buf) quoted = {0};
    json_quote(&quoted, input);
    OWNED(json_t) read = json_parse(buf_slice(&quoted), problem);
    OWNED(json_t) built = json_text(input);
    REQUIRE(json_equal(read, built));
}

static void try_utf8(Slice input) {
    SCOPED(Buf) text = {0};
    utf8_repair(&text, input);
    Slice repaired = exact(buf_slice(&text));
    REQUIRE(utf8_valid(repaired) && utf8_valid(input) == slice_equal(repaired, input));
    REQUIRE(utf8_valid(utf8_head(repaired, input.len / 2)) && utf8_valid(utf8_tail(repaired, 5)));
    REQUIRE(input.len - utf8_complete(input).len < 4);
    buf_clear(&text);
    utf8_printable(&text, input);
    REQUIRE(utf8_valid(buf_slice(&text)) && !slice_contains(buf_slice(&text), S("\x1B")));
}

static void try_encodings(Slice input) {
    static const struct {
        void (*encode)(Buf *, Slice);
        bool (*decode)(Buf *, Slice);
    } CODECS[] = {{hex_encode, hex_decode},
                  {base64_encode, base64_decode},
                  {base64url_encode, base64_decode},
                  {percent_encode, percent_decode}};
    for (size_t i = 0; i < COUNT_OF(CODECS); i++) {
        SCOPED(Buf) text = {0};
        SCOPED(Buf) bytes = {0};
        CODECS[i].encode(&text, input);
        REQUIRE(CODECS[i].decode(&bytes, exact(buf_slice(&text))));
        REQUIRE(slice_equal(buf_slice(&bytes), input));
        CODECS[i].decode(&bytes, input);
        REQUIRE(bytes.len <= 2 * input.len);
    }
}

static void try_scrubbing(Slice input) {
    OWNED(Scrubber) scrubber = scrubber_new();
    scrubber_add(scrubber, slice_head(take_part(&input), 100), "\n");
    Slice whole = scrub(scrubber, scratch, input);
    SCOPED(Buf) held = {0};
    SCOPED(Buf) cut = {0};
    while (input.len) {
        scrub_piece(scrubber, &held, &cut, take_piece(&input));
    }
    scrub_end(scrubber, &held, &cut);
    REQUIRE(slice_equal(buf_slice(&cut), whole));
}

static void try_patterns(Slice input) {
    Slice pattern = take_part(&input);
    bool matches = wildcard_matches(pattern, input);
    REQUIRE(!matches || wildcard_occurs(pattern, input, " "));
    if (slice_is_word(pattern, "* ") && slice_is_word(input, "* ")) {
        REQUIRE(matches == !fnmatch(arena_text(scratch, pattern), arena_text(scratch, input), 0));
    }
    SCOPED(Buf) regex = {0};
    glob_to_regex(&regex, S("./"), pattern);
    REQUIRE(regex.len <= 16 * (pattern.len + 2));
}

static void try_html(Slice input) {
    SCOPED(Buf) text = {0};
    html_to_text(input, &text);
    REQUIRE(text.len <= 16 * input.len && (!utf8_valid(input) || utf8_valid(buf_slice(&text))));
    exact(charset_named_in(input));
}

static void try_editing(Slice input) {
    Slice old_text = take_part(&input);
    Slice new_text = take_part(&input);
    SCOPED(Edited) edited = {0};
    if (replace_text(input, old_text, S("<new>"), false, &edited, problem)) {
        REQUIRE(slice_contains(buf_slice(&edited.after), S("<new>")));
    }
    SCOPED(Edited) fitted = {0};
    replace_text(input, old_text, new_text, false, &fitted, problem);

    SCOPED(Arena) arena = {0};
    SCOPED(Buf) patch = {0};
    buf_add(&patch, S("*** Begin Patch\n*** Update File: a\n"));
    buf_add(&patch, old_text);
    buf_add(&patch, S("\n*** End Patch"));
    PatchFiles files;
    if (patch_parse(buf_slice(&patch), &arena, &files, problem)) {
        SCOPED(Edited) patched = {0};
        hunks_apply(input, files.items[0].hunks, &patched, problem);
    }
}

FUZZ_SEEDS(text) {
    seed_quoted("\x07{'a':[1,-2.5e3,true,null,'\\ud83d\\ude00\\udc00\\u0000\xFF'],'':{}}");
    seed(S("\x01plain \x1B[1m é \xF0\x9F\x98\x80 \xED\xA0\x80 \xF0\x9F"));
    seed(S("\x02"
           "aGk_ %41=="));
    seed(S("\x03pass/word" NEXT_PART "pass/word pass%2Fword cGFzcy93b3Jk pass/wor"));
    seed(S("\x04git * --force*" NEXT_PART "git push --force origin"));
    seed(S("\x04src/**/[!a-c]?.{c,h}"));
    seed(S("\x05<!doctype html><meta charset='utf-8'><h2>A &amp; &#233;</h2><!-- c --><ul><li><a "
           "href=\"/x\">b</a></ul><pre> c\n</pre><script>d</script><table><tr><td>e<br><code>f"));
    seed(S("\x06one\ntwo" NEXT_PART "zero\r\none\r\ntwo\r\n"));
}

FUZZ_TARGET(text) {
    static Case *const CASES[] = {try_json,     try_utf8, try_encodings, try_scrubbing,
                                  try_patterns, try_html, try_editing};
    CASES[take_choice(&input, COUNT_OF(CASES))](input);
}

static void try_hello(Slice input) {
    Slice name;
    if (hello_server_name(input, &name)) {
        REQUIRE(hello_is_whole(input) && (!name.len || slice_contains(input, exact(name))));
    }
}

static void try_dns(Slice input) {
    SCOPED(Names) names = {0};
    SCOPED(Buf) reply = {0};
    if (names_answer(&names, input, &reply)) {
        REQUIRE(reply.len <= input.len + 16 && memcmp(reply.data, input.data, 2) == 0);
        /* Or two resolvers could keep each other talking. */
        REQUIRE(!names_answer(&names, exact(buf_slice(&reply)), &reply));
    }
}

static void try_addresses(Slice input) {
    Ip ip;
    Ip again;
    if (ip_parse(input, &ip)) {
        REQUIRE(ip_parse(slice_of(ip_format(ip, scratch)), &again) &&
                !memcmp(&ip, &again, sizeof ip));
    }
    const char *host = host_clean(input, scratch);
    if (host) {
        REQUIRE(strlen(host) <= HOST_MAX_BYTES && slice_is_word(slice_of(host), "-_."));
        REQUIRE(text_equal(host_clean(slice_of(host), scratch), host));
    }
    Destinations list = {0};
    if (destinations_parse(input, scratch, &list, problem) && ip_parse(S("10.1.2.3"), &ip)) {
        destinations_cover(list, (Address){"a.test", 443}, &ip);
    }
    const char *text = arena_text(scratch, input);
    NetworkPolicy policy = {0};
    if (network_policy_parse("POLICY", text, scratch, &policy, problem)) {
        REQUIRE(policy.hosts.count <= ALLOWLIST_MAX);
    }
    UrlParts url;
    if (url_parse(text, scratch, &url, problem)) {
        REQUIRE(url.address.port >= 0 && url.address.port <= UINT16_MAX);
        REQUIRE(!strpbrk(url.target, " \r\n") && !strpbrk(url.authority, " \r\n"));
    }
    RedisUrl redis;
    REQUIRE(!redis_url_parse(text, scratch, &redis, problem) || redis.database >= 0);
}

/* NULL data unless the body is sound, whole and small. */
static Slice decoded(const char *encoding, Slice body, bool in_pieces) {
    OWNED(Decoder) decoder = decoder_new(encoding, problem);
    SCOPED(Buf) all = {.limit = DECODED_MAX_BYTES};
    SCOPED(Buf) next = {0};
    while (body.len) {
        Slice piece = in_pieces ? take_piece(&body) : body;
        body.len = in_pieces ? body.len : 0;
        do {
            if (all.overflowed || !decoder_next(decoder, &piece, &next, problem)) {
                return (Slice){0};
            }
            REQUIRE(next.len <= 64 * KIB);
            buf_add(&all, buf_slice(&next));
        } while (next.len);
    }
    return decoder_is_whole(decoder) ? exact(buf_slice(&all)) : (Slice){0};
}

static void try_compression(Slice input) {
    const char *encoding = STRINGS("gzip", "deflate", "zstd").items[take_choice(&input, 3)];
    Slice whole = decoded(encoding, input, false);
    Slice cut = decoded(encoding, input, true);
    /* The libraries notice some damage only where a piece ends. */
    REQUIRE(!whole.data || !cut.data || slice_equal(whole, cut));
}

FUZZ_SEEDS(network) {
    seed(S("\0\x16\3\1\0\x3E\1\0\0\x3A\3\3thirty-two bytes chosen by lot..\0\0\2\x13\1\1\0"
           "\0\x0F\0\0\0\x0B\0\x09\0\0\6a.test"));
    seed(S("\1id\1\0\0\1\0\0\0\0\0\0\3www\1a\4test\0\0\1\0\1"));
    EACH (text, STRINGS("A.Test.", "[::ffff:10.0.0.1]", "*.a.test:443, 10.0.0.0/8 [fd00::]/8:80",
                        "https://u:p@a.test:8/b?c#d", "rediss://u:p%40@a.test:1/2")) {
        seed(slice_of(arena_printf(scratch, "\2%s", *text)));
    }
    seed(S("\3\0\x1F\x8B\x08\0\0\0\0\0\0\3\x03\0\0\0\0\0\0\0\0\0"));
    seed(S("\3\1\x01\x02\0\xFD\xFFhi"));
    SCOPED(Compressor) compressor = {0};
    SCOPED(Buf) frame = {0};
    buf_add(&frame, S("\3\2"));
    compress_frame(&compressor, &frame, S("again and again and again and again"));
    seed(buf_slice(&frame));
}

FUZZ_TARGET(network) {
    static Case *const CASES[] = {try_hello, try_dns, try_addresses, try_compression};
    CASES[take_choice(&input, COUNT_OF(CASES))](input);
}

static void try_model_list(Slice input) {
    ModelList list;
    if (model_list_parse(input, scratch, &list, problem)) {
        EACH (model, list.models) {
            REQUIRE(model_name_check(&list, slice_of(model->name), problem));
            REQUIRE(model->profile.window_tokens >= 0 && model->profile.price.input >= 0);
        }
    }
}

static void try_policy(Slice input) {
    OWNED(json_t) given = json_parse(input, problem);
    SessionPolicy policy = {0};
    SessionPolicy again = {0};
    if (given && session_policy_parse(given, scratch, &policy, problem)) {
        OWNED(json_t) shown = session_policy_json(&policy);
        REQUIRE(session_policy_parse(shown, scratch, &again, problem));
        OWNED(json_t) shown_again = session_policy_json(&again);
        REQUIRE(json_equal(shown, shown_again));
    }
}

/* The parts come unencoded. No signature that is arrived at by chance may pass. */
static void try_token(Slice input) {
    OWNED(json_t) keys = json_parse(take_part(&input), problem);
    SCOPED(Buf) token = {0};
    for (int part = 0; part < 3; part++) {
        buf_add_text(&token, part ? "." : "");
        base64url_encode(&token, take_part(&input));
    }
    REQUIRE(!jwt_verify(exact(buf_slice(&token)), keys, problem));
}

static void try_pem(Slice input) {
    SCOPED(Buf) text = {0};
    buf_add(&text, S("-----BEGIN PRIVATE KEY-----\n"));
    base64_encode(&text, input);
    buf_add(&text, S("\n-----END PRIVATE KEY-----\n"));
    SCOPED(Buf) bytes = {0};
    REQUIRE(pem_decode(&bytes, exact(buf_slice(&text))) && slice_equal(buf_slice(&bytes), input));
    OWNED(json_t) key = jwk_from_pem(input, problem);
}

static void try_picture(Slice input) {
    Picture picture;
    if (picture_check(input, &picture, problem)) {
        REQUIRE(text_equal(picture.media_type, picture_type(input)));
        REQUIRE(min_int(picture.width, picture.height) > 0);
        REQUIRE(max_int(picture.width, picture.height) <= PICTURE_MAX_PIXELS);
    }
}

#define BYTES_32 "thirty-two bytes chosen by lot.."
#define KEY_TYPE "\0\0\0\x0Bssh-ed25519"

FUZZ_SEEDS(documents) {
    seed(S(
        "\5endpoints:\n  own: {dialect: openai, url: 'http://a.test/v1', key_variable: KEY}\n"
        "models:\n  own/a: {window: 4096, price: {input: 3, output: 0.5}, fallback: openai/b}\n"));
    seed_quoted("\1{'rules':[{'tool':'bash','command':'rm *','action':'ask'}],'read_only':true}");
    seed_quoted("\2{'keys':[{'crv':'P-256','x':'AQ','y':'AQ'},{'n':'AQ','e':'AQAB'}]}" NEXT_PART
                "{'alg':'ES256'}" NEXT_PART "{}" NEXT_PART BYTES_32 BYTES_32);
    seed(S("\3openssh-key-v1\0\0\0\0\4none\0\0\0\4none\0\0\0\0\0\0\0\1\0\0\0\x33" KEY_TYPE
           "\0\0\0\x20" BYTES_32 "\0\0\0\x83samesame" KEY_TYPE "\0\0\0\x20" BYTES_32
           "\0\0\0\x40" BYTES_32 BYTES_32 "\0\0\0\0"));
    seed(S("\4\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1IEND"));
    seed(S("\4\xFF\xD8\xFF\xE0\0\2\xFF\xC0\0\x0B\x08\0\1\0\1\xFF\xD9"));
    seed(S("\4RIFF\x11\0\0\0WEBPVP8L\5\0\0\0\x2F\0\0\0\0"));
    seed(S("\4GIF89a\1\0\1\0;"));
}

FUZZ_TARGET(documents) {
    static Case *const CASES[] = {try_model_list, try_policy, try_token, try_pem, try_picture};
    CASES[take_choice(&input, COUNT_OF(CASES))](input);
}
