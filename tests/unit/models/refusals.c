#include "services/scheduler/models/refusal.h"
#include "tests/unit/support/check.h"

static const Model MODEL = {"openai/x",
                            "x",
                            &OPENAI_DIALECT,
                            {.key = "test-key-0123456789", "OPENAI_BASE_URL", "OPENAI_API_KEY"}};

static void refuse(int status, const char *body, const char *header, const char *value) {
    SCOPED(HttpReply) reply = {.status = status};
    buf_add(&reply.body, quoted(body));
    http_header_add(&reply.arena, &reply.headers, slice_of(header), slice_of(value));
    refusal_from_reply(&MODEL, &reply, problem);
}

TEST(refusals, name_their_cause_and_whether_to_retry) {
    const struct {
        int status;
        const char *body;
        const char *code;
        bool transient;
        const char *words;
    } cases[] = {
        {400, "{'error':{'message':'bad field'}}", ERR_MODEL, false, "bad field"},
        {405, "{'detail':'Method Not Allowed'}", ERR_MODEL_NOT_FOUND, false, "OPENAI_BASE_URL"},
        {400, "[{'error':{'message':'in an array'}}]", ERR_MODEL, false, ": in an array"},
        {400, "{'error':{'message':'prompt is too long: 9 > 8'}}", "context_overflow", false,
         "9 > 8"},
        {400, "{'error':{'code':'context_length_exceeded'}}", "context_overflow", false, "window"},
        {500, "{'error':{'type':'exceed_context_size_error'}}", "context_overflow", false,
         "window"},
        {400, "[{'error':{'message':'count (9) exceeds the maximum number of tokens allowed'}}]",
         "context_overflow", false, "window"},
        {400, "{'error':{'message':'max allowed size for many-image requests: 2000 pixels'}}",
         "context_overflow", false, "2000 pixels"},
        {400, "{'error':{'message':'Too much media: 0 document pages + 103 images > 100'}}",
         "context_overflow", false, "103 images"},
        {413, "<h1>Too Large</h1>", "context_overflow", false, "Too Large"},
        {413, "{'error':{'code':'rate_limit_exceeded'}}", ERR_MODEL, false, "413"},
        {400,
         "{'message':'Prompt contains 9 tokens, too large for model with 8 maximum context "
         "length'}",
         "context_overflow", false, "9 tokens"},
        {400,
         "{'error':{'message':'Provider returned error','metadata':"
         "{'raw':'{\\'error\\':{\\'message\\':\\'prompt is too long\\'}}'}}}",
         "context_overflow", false, "(prompt is too long)"},
        {422, "{'message':{'detail':[{'loc':['body','x'],'msg':'Extra inputs'}]}}", ERR_MODEL,
         false, "Extra inputs"},
        {404, "{'error':{'message':'No endpoints found that support image input'}}", ERR_MODEL,
         false, "no images"},
        {500, "{'error':{'message':'image input is not supported'}}", ERR_MODEL, false,
         "no images"},
        {400, "[{'error':{'message':'API key not valid.'}}]", "model_auth", false,
         "OPENAI_API_KEY"},
        {401, "", "model_auth", false, "OPENAI_API_KEY"},
        {402, "{'error':'no credit'}", "model_billing", false, "no credit"},
        {404, "", "model_not_found", false, "OPENAI_BASE_URL"},
        {408, "", ERR_MODEL, true, "408"},
        {409, "", ERR_MODEL, true, "409"},
        {429, "{'error':{'type':'rate_limit_error'}}", "model_rate_limited", true, "429"},
        {429,
         "{'error':{'code':'rate_limit_exceeded','message':'Request too large for x on tokens per "
         "min (TPM): Limit 30000, Requested 31538. The input or output tokens must be reduced'}}",
         "context_overflow", false, "Limit 30000"},
        {429, "{'error':{'code':'insufficient_quota'}}", "model_billing", false, "credit"},
        {429, "{'error':{'details':{'error_code':'enforced_spend_limit_reached'}}}",
         "model_billing", false, "credit"},
        {502, "<h1>Bad \xff Gateway</h1>\nmore", ERR_MODEL, true, "Bad \xEF\xBF\xBD Gateway"},
        {529, "{'error':{'type':'overloaded_error'}}", ERR_MODEL, true, "529"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        refuse(cases[i].status, cases[i].body, "Server", "test");
        CHECK_TEXT(problem->code, cases[i].code);
        CHECK_INT(problem->transient, cases[i].transient);
        CHECK_HAS(problem->message, cases[i].words);
    }
}

TEST(refusals, follow_the_providers_advice) {
    refuse(500, "", "X-Should-Retry", "false");
    CHECK(!problem->transient);
    refuse(400, "", "x-should-retry", "true");
    CHECK(problem->transient);
    refuse(429, "", "retry-after-ms", "250");
    CHECK_INT(problem->retry_after_ms, 250);
    refuse(429, "", "retry-after", "1.5");
    CHECK_INT(problem->retry_after_ms, 1500);
    refuse(429, "", "Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT");
    CHECK(problem->retry_after_ms > 1000000);
    refuse(429, "", "Retry-After", "soon");
    CHECK_INT(problem->retry_after_ms, 0);
}

TEST(refusals, never_repeat_the_key) {
    refuse(401, "{'error':'test-key-0123456789 is not test-key-0123456789'}", "Server", "test");
    refusal_scrub(&MODEL, problem);
    CHECK_HAS(problem->message, "[key] is not [key])");
}

TEST(refusals, tell_the_window_in_any_words) {
    const struct {
        const char *words;
        int64_t window;
    } cases[] = {
        {"prompt is too long: 213456 tokens > 200000 maximum", 200000},
        {"maximum context length is 8192 tokens. However, you requested 9123 tokens (7123 in the "
         "messages, 2000 in the completion)",
         8192},
        {"input length and max_tokens exceed context limit: 188240 + 21333 > 200000", 200000},
        {"Eingabe zu lang: 140,213 von 131,072", 131072},
        {"claude-x-20251001 takes 32768 (request req_99999, 2027-01-02)", 32768},
        {"too large: at most 100000 bytes", 0},
        {"Your input exceeds the context window of this model.", 0},
        {"error 99999999", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fail(problem, ERR_CONTEXT_OVERFLOW, "%s", cases[i].words);
        CHECK_INT(refusal_window(problem, 210000), cases[i].window);
    }
}

TEST(refusals, a_number_is_no_window_if_the_model_has_taken_more) {
    CHECK(refusal_window_is_credible(16384, false, 15000));
    CHECK(!refusal_window_is_credible(9000, false, 30000));
    CHECK(!refusal_window_is_credible(5231, false, 0));
    CHECK(!refusal_window_is_credible(4003, true, 30000));
    CHECK(refusal_window_is_credible(1047576, true, 900000));
    /* The server may have been started again with a smaller one. */
    CHECK(refusal_window_is_credible(8192, true, 30000));
}

/* A compaction cuts the conversation without a summary only if the request itself was refused. */
TEST(refusals, of_the_key_the_account_or_the_model_are_not_of_the_request) {
    const struct {
        int status;
        const char *code;
    } cases[] = {{401, "model_auth"}, {402, "model_billing"}, {404, "model_not_found"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        refuse(cases[i].status, "{'error':{'message':'no'}}", "Server", "test");
        CHECK_TEXT(problem->code, cases[i].code);
        CHECK(!refusal_is_of_request(problem));
    }
    refuse(400, "{'error':{'message':'no'}}", "Server", "test");
    CHECK(refusal_is_of_request(problem));
}
