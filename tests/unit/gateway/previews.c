#include "services/gateway/previews/previews.h"
#include "services/gateway/core/site.h"
#include "tests/unit/support/check.h"

TEST(previews, a_pass_expires_and_cannot_be_prolonged) {
    Digest key = random_digest();
    const char *token = preview_token_sign(
        &key, &(PreviewToken){TOKEN_LINK, {"ses_a", 80}, "key_b", 1000}, scratch);
    PreviewToken pass = {TOKEN_LINK, {"ses_a", 80}};
    CHECK(!preview_token_verify(&key, slice_of(token), 1001, scratch, &pass));
    CHECK(!preview_token_verify(&key, slice_of(arena_printf(scratch, "9%s", token)), 1001, scratch,
                                &pass));
    CHECK(!preview_token_verify(&key, (Slice){0}, 0, scratch, &pass));
    CHECK(preview_token_verify(&key, slice_of(token), 1000, scratch, &pass));
    CHECK_TEXT(pass.key_id, "key_b");
}

static const char *base_of(const char *public_url, const char *domain, const char *proxies) {
    Settings settings = {.public_url = public_url,
                         .preview_domain = domain,
                         .trusted_proxies = proxies,
                         .tunnel_key = ""};
    Site site = {0};
    return site_load(&site, &settings, 7420, scratch, problem) ? site.preview_base : NULL;
}

TEST(previews, the_domain_is_read_as_people_write_it) {
    CHECK_TEXT(base_of("", "localhost", ""), "http://localhost:7420");
    CHECK_TEXT(base_of("https://a.test", "*.B.test.", ""), "https://b.test");
    CHECK_TEXT(base_of("https://a.test:8443/x", "b.test", ""), "https://b.test:8443");
    CHECK_TEXT(base_of("", "https://*.b.test/", ""), "https://b.test");
    CHECK_FAILS(base_of("", "b.test/path", ""), ERR_INVALID, "OUTBOARD_PREVIEW_DOMAIN");
    CHECK_FAILS(base_of("", "b.test", "10.0.0.0/33"), ERR_INVALID, "OUTBOARD_TRUSTED_PROXIES");

    PreviewName name;
    CHECK(preview_name_parse("https://b.test", S("80-SES-x1.B.test.:443"), scratch, &name));
    CHECK_TEXT(name.session, "ses_x1");
    EACH (host, STRINGS("b.test", "80-ses-x1.c.b.test", "0-ses-x1.b.test", "80-ses-.b.test", "")) {
        CHECK(!preview_name_parse("https://b.test", slice_of(*host), scratch, &name));
    }
}
