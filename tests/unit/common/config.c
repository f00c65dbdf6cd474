#include "common/base/config.h"
#include "common/base/utf8.h"
#include "common/queue/redis.h"
#include "tests/unit/support/check.h"

static const ConfigVar SECRET = {"UNIT", CONFIG_LINE, .secret = true, .fallback = "default"};

/* NULL if it is refused. */
static const char *read_as(const ConfigVar *var, const char *value) {
    const char *text = NULL;
    setenv("UNIT", value, true);
    return config_read(var, (void *)&text, scratch, problem) ? text : NULL;
}

static const char *read_from_file(Slice content) {
    setenv("UNIT_FILE", test_file("secret", content), true);
    return read_as(&SECRET, "");
}

TEST(config, a_value_reads_the_same_however_it_was_pasted) {
    const char *forms[] = {"a b", " a b\r\n", "\"a b\"\r", "'a b'", (UTF8_BOM "\"a b\"\r\n\r\n")};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        CHECK_TEXT(read_from_file(slice_of(forms[i])), "a b");
        unsetenv("UNIT_FILE");
        CHECK_TEXT(read_as(&SECRET, forms[i]), "a b");
    }
    CHECK_TEXT(read_as(&SECRET, "\"a'"), "\"a'");
    CHECK_TEXT(read_as(&SECRET, "\"\""), "default");
}

TEST(config, a_secrets_faults_are_named_without_quoting_it) {
    CHECK_FAILS(read_from_file(S("hunter2\nmore")), ERR_INVALID, "UNIT must be a single line");
    CHECK(!slice_contains(slice_of(problem->message), S("hunter2")));
    CHECK_FAILS(read_from_file(S("\xff\xfek\0")), ERR_INVALID, "UTF-16");
    CHECK_FAILS(read_from_file(S("\r\n")), ERR_INVALID, "is empty");
    CHECK_FAILS(read_as(&SECRET, "x"), ERR_INVALID, "UNIT and UNIT_FILE are both set");
    setenv("UNIT_FILE", "/no/such/file", true);
    CHECK_FAILS(read_as(&SECRET, ""), ERR_NOT_FOUND, "UNIT_FILE: cannot open /no/such/file");
}

TEST(config, urls_choices_and_numbers_are_checked) {
    ConfigVar url = {"UNIT", CONFIG_URL};
    CHECK_TEXT(read_as(&url, "HTTP://host/v1//"), "HTTP://host/v1");
    CHECK_FAILS(read_as(&url, "host:80"), ERR_INVALID, "UNIT must be a URL");
    CHECK_FAILS(read_as(&url, "http://"), ERR_INVALID, "UNIT must be a URL");

    ConfigVar choice = {"UNIT", CONFIG_CHOICE, .choices = "info warn"};
    CHECK_TEXT(read_as(&choice, "WARN"), "warn");
    CHECK_FAILS(read_as(&choice, "war"), ERR_INVALID, "one of: info warn");

    ConfigVar count = {"UNIT", CONFIG_INT, .min = 1, .max = 9};
    int64_t number = 0;
    setenv("UNIT", "'9'\r", true);
    CHECK(config_read(&count, &number, scratch, problem) && number == 9);
    setenv("UNIT", "10", true);
    CHECK_FAILS(config_read(&count, &number, scratch, problem), ERR_INVALID, "from 1 to 9");
}

TEST(redis_url, has_defaults_and_escapes) {
    const char *cases[][2] = {
        {"redis://host", ":@host:6379/0"},
        {"redis://[::1]/", ":@[::1]:6379/0"},
        {"redis://:p%40ss@host:7/2", ":p@ss@host:7/2"},
        {"redis://me:a/b@c:100%@host", "me:a/b@c:100%@host:6379/0"},
        {"rediss://me:pw@host", "me:pw@host:6379/0"},
        {"redis://password@host", ":password@host:6379/0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        RedisUrl url;
        CHECK(redis_url_parse(cases[i][0], scratch, &url, problem));
        CHECK_TEXT(arena_printf(scratch, "%s:%s@%s/%d", url.user, url.password,
                                address_format(url.address, scratch), (int)url.database),
                   cases[i][1]);
        CHECK(url.tls == slice_starts_with(slice_of(cases[i][0]), S("rediss")));
    }
}

TEST(redis_url, is_refused_without_being_quoted) {
    const char *refused[] = {"",
                             "redis://",
                             "http://:hunter2@host",
                             "redis://:hunter2",
                             "redis://:hunter2@host/x",
                             "redis://host/-1",
                             "rediss://:hunter2"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        CHECK_FAILS(redis_url_parse(refused[i], scratch, &(RedisUrl){0}, problem), ERR_INVALID,
                    "redis");
        CHECK(!slice_contains(slice_of(problem->message), S("hunter2")));
    }
}
