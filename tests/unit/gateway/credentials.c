#include "services/shared/secrets/credentials.h"
#include "tests/unit/support/check.h"

static bool is_setting(const char *line) {
    Slice value = slice_of(line);
    const char *name = arena_text(scratch, slice_split(&value, '='));
    return looks_like_setting(name, value);
}

TEST(credentials, settings_are_told_from_secrets) {
    EACH (line,
          STRINGS("NODE_ENV=production", "DB_HOST=localhost", "PORT=3000", "AWS_REGION=us-east-1",
                  "API_URL=http://localhost:8080/api", "LOG_LEVEL=debug", "AUTH_ENABLED=true",
                  "TZ=Europe/Berlin", "DB_NAME=shop_development", "ANYTHING=staging",
                  "DB_USER=postgres", "FILESYSTEM_DISK=public", "CACHE_STORE=database",
                  "REDIS_URL=redis://127.0.0.1:6379/0", "LANG=en_US.UTF-8")) {
        cr_expect(is_setting(*line), "%s", *line);
    }
    EACH (line,
          STRINGS("DB_PASSWORD=postgres", "API_KEY=test", "PGPASSWORD=localhost", "PIN=1234",
                  "DATABASE_URL=postgres://app:pw@db/app", "API_URL=https://example.com/?key=abc",
                  "SLACK_URL=https://example.com/services/T0A1B2C3D/B9X8Y7Z6W", "FOO=correcthorse",
                  "WEBHOOK_URL=https://example.com/in", "TOKEN_NAME=abcdefgh", "ACCOUNT=12345678",
                  "DB_HOST=3f9a1c77e2b04d58", "STRIPE=sk_live_abc")) {
        cr_expect(!is_setting(*line), "%s", *line);
    }
}

TEST(credentials, published_text_loses_keys_and_nothing_else) {
    cr_expect_str_eq(without_keys(scratch,
                                  "Use tok_a8Kd02LmQz7Xc4Vb9Nw1 (or KEY=sk-9f8e7d6c5b4a3928), "
                                  "with postgres://app:sesame@db/app."),
                     "Use [key left out] (or KEY=[key left out]), with "
                     "postgres://app:[key left out]@db/app.");
    cr_expect_str_eq(without_keys(scratch,
                                  "Try 9f8e7d6c5b4a39281706f5e4d3c2b1a0, or the token for staging: "
                                  "8130ac57bd76ff04bbd4f3e33e7009b648801d1e"),
                     "Try [key left out], or the token for staging: [key left out]");
    EACH (text, STRINGS("Revert 8130ac57bd76ff04bbd4f3e33e7009b648801d1e in Base64EncodingHelper",
                        "The key broke in 8130ac57bd76ff04bbd4f3e33e7009b648801d1e",
                        "See http://localhost:8080/a@b, ssh://git@example.com:22/ and ://", "",
                        "agent/fix-202701020944090002 has x=1, caf\xc3\xa9 and test_utf8_to_utf16",
                        "Order 123e4567-e89b-12d3-a456-426614174000")) {
        cr_expect_str_eq(without_keys(scratch, *text), *text);
    }
}
