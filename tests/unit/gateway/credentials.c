#include "proto/credentials.h"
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
                  "DB_USER=postgres", "REDIS_URL=redis://127.0.0.1:6379/0", "LANG=en_US.UTF-8")) {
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
