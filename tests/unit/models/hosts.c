#include "common/crypto/encoding.h"
#include "services/scheduler/models/hosts/event_stream.h"
#include "services/scheduler/models/model.h"
#include "tests/unit/support/check.h"

/* Made by @smithy/eventstream-codec: a chunk, an event of another type, and an exception. */
static const char STREAM[] =
    "AAAAagAAADpwrGk3AmF0CAAAAAAAAAAAAm9rAA06bWVzc2FnZS10eXBlBwAFZXZlbnQLOmV2ZW50LXR5cGUHAAVj"
    "aHVua3siYnl0ZXMiOiJleUowZVhCbElqb2ljR2x1WnlKOSJ9eB/tRAAAADwAAAAq2khDOA06bWVzc2FnZS10eXBl"
    "BwAFZXZlbnQLOmV2ZW50LXR5cGUHAAVvdGhlcnt9J1ZTCQAAAGAAAABAiszptA06bWVzc2FnZS10eXBlBwAJZXhj"
    "ZXB0aW9uDzpleGNlcHRpb24tdHlwZQcAE3ZhbGlkYXRpb25FeGNlcHRpb257Im1lc3NhZ2UiOiJObyJ9FULM3w==";

static bool note(void *arg, const SseEvent *event, Error *err) {
    buf_printf(arg, "%.*s\n", SLICE_ARG(event->data));
    return true;
}

TEST(hosts, read_bedrocks_events_wherever_they_are_cut) {
    SCOPED(Buf) bytes = {0};
    CHECK(base64_decode(&bytes, slice_of(STREAM)));
    for (size_t cut = 0; cut <= bytes.len; cut++) {
        SCOPED(Buf) seen = {0};
        SCOPED(AwsEventParser) parser = {note, &seen};
        CHECK(aws_event_feed(&parser, slice_head(buf_slice(&bytes), cut), problem));
        CHECK(aws_event_feed(&parser, slice_skip(buf_slice(&bytes), cut), problem));
        CHECK_TEXT(seen, quoted("{'type':'ping'}\n{'type':'error','error':"
                                "{'type':'invalid_request_error','message':'No'}}\n"));
    }
}

TEST(hosts, notice_any_byte_that_changed_in_bedrocks_events) {
    SCOPED(Buf) bytes = {0};
    CHECK(base64_decode(&bytes, slice_of(STREAM)));
    for (size_t at = 0; at < bytes.len; at++) {
        SCOPED(Buf) seen = {0};
        SCOPED(AwsEventParser) parser = {note, &seen};
        bytes.data[at] ^= 1;
        CHECK_FAILS(aws_event_feed(&parser, buf_slice(&bytes), problem), ERR_MODEL, "event stream");
        bytes.data[at] ^= 1;
    }
}

static const char *url_of(const char *name, const char *variable, const char *value) {
    Settings settings = {0};
    for (size_t i = 0; i < SETTINGS_COUNT; i++) {
        ConfigVar var = SETTINGS[i];
        var.fallback = text_equal(var.name, variable) ? value : var.fallback;
        config_default(&var, &settings, scratch);
    }
    Model model;
    return model_resolve(name, &settings, scratch, &model, problem) ? model.endpoint.base_url
                                                                    : problem->message;
}

TEST(hosts, are_where_their_makers_sdks_look) {
    const char *const CASES[][4] = {
        {"bedrock/m", "AWS_REGION", "eu-west-1", "https://bedrock-runtime.eu-west-1.amazonaws.com"},
        {"bedrock/m", "AWS_REGION", "a.test/", "AWS_REGION must be a name"},
        {"vertex/m", "CLOUD_ML_REGION", "global", "https://aiplatform.googleapis.com/v1"},
        {"vertex/m", "CLOUD_ML_REGION", "eu", "https://aiplatform.eu.rep.googleapis.com/v1"},
        {"vertex/m", "CLOUD_ML_REGION", "us-east5",
         "https://us-east5-aiplatform.googleapis.com/v1"},
        {"vertex/m", "", "", "needs CLOUD_ML_REGION"},
        {"azure/m", "AZURE_OPENAI_ENDPOINT", "https://a.test/", "https://a.test/openai/v1"},
        {"azure/m", "AZURE_OPENAI_ENDPOINT", "https://a.test/openai/v1/",
         "https://a.test/openai/v1"},
        {"azure/m", "AZURE_OPENAI_ENDPOINT", "https://a.test/openai/responses?api-version=1",
         "https://a.test/openai/v1"},
        {"azure/m", "", "", "needs AZURE_OPENAI_ENDPOINT"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *found = url_of(CASES[i][0], CASES[i][1], CASES[i][2]);
        if (slice_starts_with(slice_of(CASES[i][3]), S("https:"))) {
            CHECK_TEXT(found, CASES[i][3]);
        } else {
            CHECK_HAS(found, CASES[i][3]);
        }
    }
}

TEST(hosts, a_token_is_hidden_even_where_its_quotation_is_cut_short) {
    fail_transient(problem, ERR_MODEL, "token:IQoJb3JpZ2luX2VjEXAM) and IQoJ");
    error_hide(problem, "IQoJb3JpZ2luX2VjEXAMPLE0123456789");
    CHECK_TEXT(problem->message, "token:[key]) and IQoJ");
    CHECK(problem->transient);
}
