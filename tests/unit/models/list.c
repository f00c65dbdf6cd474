#include "services/shared/models/list.h"
#include "proto/messages/model_jobs.h"
#include "tests/unit/support/check.h"

#include <string.h>

TEST(model_list, a_file_gives_windows_and_prices_however_it_was_saved) {
    ModelList list;
    CHECK(model_list_parse(S("\xEF\xBB\xBF"
                             "endpoints:\r\n"
                             "  own: {dialect: OpenAI, url: 'http://127.0.0.1:1/v1/'}\r\n\r\n"
                             "models:\r\n"
                             "  own/a:7b: {window: '4096', price: {input: 3, output: 0.5}}\r\n"
                             "  openai/b:\r\n"),
                           scratch, &list, problem));
    CHECK_TEXT(model_list_endpoint(&list, S("own"))->url, "http://127.0.0.1:1/v1");
    CHECK_INT(model_list_find(&list, "openai/b").window_tokens, 0);
    ModelProfile model = model_list_find(&list, "own/a:7b");
    CHECK_INT(model.window_tokens, 4096);
    Usage usage = {100, 31, 10, -5};
    usage_settle(&usage, &model.price);
    CHECK_INT(usage.cost_micros, 346);
}

TEST(model_list, a_mistake_is_named_and_a_key_is_never_quoted) {
    static const char *const CASES[][2] = {
        {"endpoints: {a: {dialect: openai, url: 'http://h', key: secret}}", "\"key\" is not one"},
        {"endpoints: {a: {dialect: openai, url: 'http://h', key_variable: secret}}", "not a key"},
        {"endpoints: {a: {dialect: openai, url: 'http://u:secret@h'}}", "no login"},
        {"endpoints: {a: {dialect: secret, url: 'http://h'}}", "anthropic openai responses"},
        {"models: {secret: {}}", "model number 1"},
        {"models: {openai/a: {window: 32k}}", "digits alone"},
        {"models: {openai/a: {price: {input: 1}}}", "price: output"},
        {"models: {openai/a: {fallback: nowhere/secret}}", "fallback: must be"},
        {"endpoints: {a: {dialect: openai, url: 'http://h', provider: secret}}", "mistral"},
        {"models: {openai/a: {like: secret}}", "like must be"},
        {"models: {openai/a: {images: secret}}", "true or false"},
        {"models: {openai/a: {body: {messages: secret}}}", "may not set `messages`"},
        {"models: {openai/gpt-6-luna: {effort: hihg}}", "low medium high"},
        {"models: [secret]", "name: value"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        CHECK_FAILS(model_list_parse(slice_of(CASES[i][0]), scratch, &(ModelList){0}, problem),
                    ERR_INVALID, CASES[i][1]);
        CHECK(!strstr(problem->message, "secret"));
    }
}
