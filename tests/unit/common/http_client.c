#include "common/http/client.h"
#include "tests/unit/common/echo_server.h"

static bool call_echo(const char *path, HttpCall call, HttpReply *reply) {
    setenv("no_proxy", "*", true);
    SCOPED(Echo) echo = echo_start();
    OWNED(HttpClient) client = http_client_new();
    call.url = arena_printf(scratch, "http://%s%s", address_format(echo.address, scratch), path);
    call.timeout_ms = call.timeout_ms ? call.timeout_ms : MINUTE_MS;
    return http_call(client, &call, reply, problem);
}

static bool refuse_bytes(void *arg, Slice bytes, Error *err) {
    return fail(err, ERR_INVALID, "the sink got %.*s", SLICE_ARG(slice_head(bytes, 1)));
}

static bool cancel_caller(void *fiber, Slice bytes, Error *err) {
    fiber_cancel(fiber);
    return true;
}

TEST(http_client, sends_a_method_headers_and_a_body) {
    SCOPED(HttpReply) reply = {0};
    CHECK(call_echo("/a?q=1", (HttpCall){"PATCH", .headers = STRINGS("X: y"), .body = S("hi")},
                    &reply));
    CHECK(http_reply_ok(&reply));
    CHECK_TEXT(reply.body, "<PATCH /a q=1 x=y body=hi>");
}

TEST(http_client, keeps_a_refusal_from_the_sink) {
    SCOPED(HttpReply) reply = {0};
    CHECK(call_echo("/refuse", (HttpCall){.sink = refuse_bytes}, &reply));
    CHECK_INT(reply.status, 403);
    CHECK_TEXT(reply.body, "refused");
    CHECK_INT(http_retry_after_ms(&reply), 2000);
}

TEST(http_client, a_sink_gets_bytes_as_they_come_and_can_end_the_call) {
    SCOPED(HttpReply) reply = {0};
    CHECK_FAILS(call_echo("/hang", (HttpCall){.sink = refuse_bytes}, &reply), ERR_INVALID,
                "the sink got f");
}

TEST(http_client, gives_up_on_silence_and_on_time) {
    SCOPED(HttpReply) reply = {0};
    CHECK_FAILS(call_echo("/hang", (HttpCall){.silence_ms = 30}, &reply), ERR_TIMEOUT,
                "sent nothing");
    CHECK_FAILS(call_echo("/hang", (HttpCall){.timeout_ms = 30}, &reply), ERR_TIMEOUT, "");
    CHECK(problem->transient);
}

TEST(http_client, can_be_cancelled_in_the_middle_of_a_reply) {
    SCOPED(HttpReply) reply = {0};
    HttpCall call = {.sink = cancel_caller, .sink_arg = fiber_current()};
    CHECK_FAILS(call_echo("/hang", call, &reply), ERR_CANCELLED, "");
}

TEST(http_client, speaks_only_http) {
    OWNED(HttpClient) client = http_client_new();
    SCOPED(HttpReply) reply = {0};
    const char *url = arena_printf(scratch, "file://%s", test_file("file", S("content")));
    CHECK(!http_call(client, &(HttpCall){.url = url, .timeout_ms = MINUTE_MS}, &reply, problem));
    CHECK_TEXT(reply.body, "");
}

TEST(http_client, leaves_a_login_out_of_a_url) {
    CHECK_TEXT(url_without_login("https://me:secret@host/a@b", scratch), "https://host/a@b");
    CHECK_TEXT(url_without_login("https://me:se@cret@host", scratch), "https://host");
    CHECK_TEXT(url_without_login("https://host/a@b", scratch), "https://host/a@b");
}
