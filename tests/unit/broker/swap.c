#include "services/driver/broker/swap.h"
#include "tests/unit/support/check.h"

#define HOLDER PLACEHOLDER_PREFIX "0123456789012345678901234567890123456789"
#define VALUE "va\"lue/1"

static Secret secret;

static Swap swap_for(const char *method, const char *path, const char *type) {
    static Keyring keyring = {.secrets = {&secret, 1}};
    HttpMessage *request = arena_alloc(scratch, sizeof(HttpMessage));
    *request = (HttpMessage){.method = method, .path = path, .query = "a=" HOLDER};
    http_header_add(scratch, &request->headers, S("Content-Type"), slice_of(type));
    return (Swap){&keyring, {"api.a.test", 443}, request, scratch};
}

static void bind_secret(void) {
    secret = (Secret){"TOKEN", S(VALUE), DELIVERY_BROKER, .placeholder = HOLDER};
    strings_add(scratch, &secret.hosts, "*.a.test");
}

static const char *sent(Swap swap) {
    SCOPED(Buf) out = {0};
    swap_header(&swap, &(HttpHeader){"X-Key", "<" HOLDER ">"}, &out);
    const char *withheld = swap.uses.items[0].withheld;
    CHECK_TEXT(out, withheld ? "<" HOLDER ">" : "<" VALUE ">");
    return withheld ? withheld : "swapped";
}

TEST(swap, a_path_must_lie_below_a_prefix_however_it_is_read) {
    bind_secret();
    strings_extend(scratch, &secret.paths, STRINGS("/repos/acme/", "/@acme"));
    EACH (path, STRINGS("/repos/acme", "/repos/acme/app.git/x..y", "/@acme%2ftool", "/%40acme/a")) {
        CHECK_TEXT(sent(swap_for("GET", *path, "")), "swapped");
    }
    EACH (path, STRINGS("/repos/acme2", "/", "/repos/acme/../x", "/repos/acme/%2e%2E/x",
                        "/repos/acme/..;/x", "/repos/acme/%252e%252e/x", "/repos/acme/a\\..\\..",
                        "/@acme%2f..%2fx", "/repos/acme/.%09./x", "/repos/acme/%zz")) {
        CHECK_TEXT(sent(swap_for("GET", *path, "")), "path");
    }
}

TEST(swap, every_other_rule_is_kept_too) {
    bind_secret();
    strings_add(scratch, &secret.methods, "POST");
    CHECK_TEXT(sent(swap_for("GET", "/", "")), "method");
    Swap swap = swap_for("POST", "/", "");
    CHECK_TEXT(sent(swap), "swapped");
    CHECK(!swap_covers_body(&swap));
    Swap elsewhere = swap;
    elsewhere.address.port = 8443;
    CHECK_TEXT(sent(elsewhere), "host");
    elsewhere.address = (Address){"a.test", 443};
    CHECK_TEXT(sent(elsewhere), "host");
    secret.value = S("two\r\nlines");
    CHECK_TEXT(sent(swap), "value");
    http_header_add(scratch, &((HttpMessage *)swap.request)->headers, S("x-http-method-override"),
                    S("DELETE"));
    CHECK_TEXT(sent(swap), "method");
}

TEST(swap, a_body_is_swapped_wherever_it_is_cut) {
    bind_secret();
    strings_add(scratch, &secret.places, PLACE_BODY);
    Slice body = S(PLACEHOLDER_PREFIX HOLDER HOLDER " " PLACEHOLDER_PREFIX "0123");
    for (size_t cut = 0; cut <= body.len; cut++) {
        Swap swap = swap_for("POST", "/", "application/json");
        SCOPED(Buf) kept = {0};
        SCOPED(Buf) out = {0};
        CHECK(swap_covers_body(&swap));
        swap_body(&swap, &kept, slice_head(body, cut), false, &out);
        swap_body(&swap, &kept, slice_skip(body, cut), true, &out);
        CHECK_TEXT(out, PLACEHOLDER_PREFIX "va\\\"lue/1va\\\"lue/1 " PLACEHOLDER_PREFIX "0123");
    }
}
