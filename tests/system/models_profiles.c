/* What a model is known to take and cost, and what is learned when it refuses a request. */
#include "tests/system/support/command.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/people.h"

#include <string.h>

#define DOT_GIF "R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw=="

/* The endpoints do not say which provider they are, so Outboard has to find out. */
static Strings with_servers(const char *models) {
    Strings env = model_start(NOTHING);
    sh("echo endpoints: >models.yaml");
    EACH (name, STRINGS("mistral", "ollama", "vllm", "llamacpp", "chat-only")) {
        sh(fmt("echo '  %s: {dialect: openai, url: \"%s\", key_variable: OPENAI_API_KEY}' "
               ">>models.yaml",
               *name, model_url(fmt("/%s/v1", *name))));
    }
    sh(fmt("echo 'models: {%s}' >>models.yaml", models));
    strings_add(&test_arena, &env, fmt("OUTBOARD_MODELS_CONFIG=%s/models.yaml", sh("pwd")));
    return env;
}

static const char *session_with(const char *model) {
    return session_new(fmt("{\"title\": \"Given\", \"model\": \"%s\"}", model));
}

static json_t *last_body(void) {
    json_t *requests = model_requests();
    return json_at(json_array_get(requests, json_array_size(requests) - 1), "body");
}

/* Returns how many requests it took. */
static size_t turn(const char *session, const char *members) {
    size_t before = json_array_size(model_requests());
    model_replies("{'thinking': 'Hm.', 'text': 'Done.'}");
    run_result(session_do(session, "messages", fmt("{\"text\": \"Go\"%s}", members)));
    return json_array_size(model_requests()) - before;
}

static void an_image_is_left_out(const char *model) {
    const char *session = session_with(model);
    cr_expect(turn(session, ", \"images\": [\"" DOT_GIF "\"]") == 2, "%s", model);
    cr_expect(turn(session, "") == 1, "%s", model);
    EXPECT_HAS(dump(last_body()), "an image was left out");
    cr_expect(count_events(session, "model.images_unseen") == 1);
}

static void reasoning_is_left_out(void) {
    const char *session = session_with("anthropic/claude-sonnet-5-6");
    turn(session, "");
    model_replies("{'error': {'status': 400, 'message': 'messages.1.content.0: Invalid `signature` "
                  "in `thinking` block. The block is bound to a different conversation.'}}");
    cr_expect(turn(session, "") == 2);
    cr_expect(turn(session, "") == 1);
    cr_expect(slice_count(slice_of(dump(last_body())), S("\"signature\"")) == 1);
}

static size_t count_overflows(void) {
    return slice_count(slice_of(dump(model_requests())), S("\"overflowed\":true"));
}

static void a_window_is_learned_from_new_words(void) {
    model_window(16384);
    model_control("too-long", "{'status': 422, 'body': {'fehler': 'Zu lang: 17321 von 16384'}}");
    for (int round = 0; round < 2; round++) {
        const char *session = session_with("openai/foreign");
        for (int i = 0; i < 6; i++) {
            model_runs(fmt("seq %d 3000", 1000 + i));
        }
        turn(session, "");
        cr_expect(count_events(session, "context.compacted") > 0);
        cr_expect(count_overflows() == 1, "%zu were too long", count_overflows());
    }
}

static void grow(const char *session) {
    for (int i = 0; i < 3; i++) {
        model_runs(fmt("seq %d 5000", 1000 + i));
    }
    turn(session, "");
}

static void another_number_is_not_taken_for_the_window(void) {
    const char *session = session_with("openai/gpt-4.1");
    grow(session);
    model_replies("{'error': {'status': 400, 'message': 'Bad character at position 9000'}}");
    turn(session, "");
    session = session_with("openai/gpt-4.1");
    grow(session);
    cr_expect(count_events(session, "context.compacted") == 0);
}

static void a_proxy_without_responses_serves_what_it_can(void) {
    const char *session = session_with("chat-only/gpt-5.4");
    cr_expect(turn(session, "") == 2);
    cr_expect(turn(session, "") == 1);
    EXPECT_TEXT(json_text_at(last_body(), "reasoning_effort"), "none");
}

static void a_fallback_costs_the_conversation_nothing(void) {
    const char *session = session_with("anthropic/claude-opus-5-6");
    model_replies("{'error': {'status': 529}}");
    cr_expect(turn(session, ", \"effort\": \"high\"") == 2);
    EXPECT_TEXT(json_text_at(last_body(), "model"), "plain");
    grow(session);
    model_replies("{'error': {'status': 529}}");
    turn(session, "");
    cr_expect(count_events(session, "model.fallback") == 1);
    cr_expect(count_events(session, "context.compacted") == 0);
}

SYSTEM_TEST(models_profiles, a_request_is_mended_once_and_stays_mended) {
    stack_up(with_servers("anthropic/claude-opus-5-6: {fallback: openai/plain},"
                          "openai/plain: {window: 12000}"),
             NOTHING);
    model_control("models", "{'openai': {'plain': {'efforts': []}}}");
    a_fallback_costs_the_conversation_nothing();
    a_proxy_without_responses_serves_what_it_can();
    another_number_is_not_taken_for_the_window();
    model_control("models", "{'openai': {'blind': {'images': false}}}");
    EACH (model, STRINGS("openai/blind", "vllm/Qwen/Qwen3-32B", "llamacpp/qwen.gguf")) {
        an_image_is_left_out(*model);
    }
    reasoning_is_left_out();
    const char *session = session_with("mistral/mistral-medium-latest");
    cr_expect(turn(session, "") == 2);
    cr_expect(turn(session, "") == 1);
    a_window_is_learned_from_new_words();
}

SYSTEM_TEST(models_profiles, a_small_window_that_ollama_would_cut_to_is_named) {
    stack_up(with_servers(""), NOTHING);
    const char *session = session_with("ollama/qwen3-coder");
    json_t *run = run_wait(message_send(session, "Go"));
    EXPECT_TEXT(json_text_at(run, "error.code"), "window_too_small");
    EXPECT_HAS(json_text_at(run, "error.message"), "OLLAMA_CONTEXT_LENGTH");
    model_control("models", "{'ollama': {'qwen3-coder': {'window': 65536}}}");
    turn(session, "");
    EXPECT_TEXT(model_refusals(), "");
}

static void effort_is_sent(void) {
    const char *session = session_new(
        "{\"title\": \"Given\", \"model\": \"openai/gpt-6.2-sol\", \"effort\": \"high\"}");
    turn(session, "");
    EXPECT_TEXT(json_text_at(last_body(), "reasoning.effort"), "high");
    turn(session, ", \"model\": \"anthropic/claude-sonnet-5-6\", \"effort\": \"max\"");
    EXPECT_TEXT(json_text_at(last_body(), "output_config.effort"), "max");
    const char *path = fmt("/v1/sessions/%s", session);
    EXPECT_STATUS(api("PATCH", path, "{\"effort\": \"hihg\"}"), 422);
    run_result(json_text_at(api("PATCH", path, "{\"effort\": \"\"}").json, "run_id"));
    turn(session, "");
    EXPECT_TEXT(json_text_at(last_body(), "reasoning.effort"), "medium");
}

static void an_explorer_uses_the_helper(const char *model, const char *expected) {
    model_calls("task", "{'agent': 'explorer', 'prompt': 'Look'}");
    model_says("Seen.");
    turn(session_with(model), "");
    json_t *requests = model_requests();
    EXPECT_TEXT(json_text_at(json_array_get(requests, json_array_size(requests) - 2), "body.model"),
                expected);
}

static void money_is_counted_or_refused(void) {
    size_t before = json_array_size(model_requests());
    const char *frugal = "{\"text\": \"Go\", \"budget\": {\"cost_usd\": 0.0001}}";
    const char *unpriced = session_with("anthropic/stand-in");
    json_t *run = run_wait(session_do(unpriced, "messages", frugal));
    EXPECT_TEXT(json_text_at(run, "error.code"), "model_unpriced");
    EXPECT_HAS(json_text_at(run, "error.message"), "OUTBOARD_MODELS_CONFIG");
    run = run_wait(session_do(session_with("anthropic/claude-sonnet-5-6"), "messages", frugal));
    EXPECT_TEXT(json_text_at(run, "error.code"), "budget_exceeded");
    cr_expect(json_array_size(model_requests()) == before);

    turn(unpriced, "");
    cr_expect(
        json_is_null(json_at(api_get(fmt("/v1/sessions/%s", unpriced)), "turn_spent.cost_usd")));
    EXPECT_HAS(command_says(0, fmt("usage --session %s", unpriced)), "unknown");
}

static json_t *usage_of(const char *session) {
    return json_array_get(json_at(api_get(fmt("/v1/usage?session=%s", session)), "usage"), 0);
}

static void a_cache_outlasts_a_command(void) {
    const char *session = session_with("anthropic/claude-opus-5-6");
    model_runs("until [ -e go ]; do sleep 0.05; done");
    model_says("Done.");
    const char *run = message_send(session, "Wait");
    WAIT_UNTIL(json_int_at(usage_of(session), "helper_calls") > 0);
    cr_expect(json_int_at(last_body(), "max_tokens") == 1);
    cr_expect(json_number_value(json_at(usage_of(session), "cache_hit_rate")) > 0.45);
    run_cancel(run);
    model_forget();
}

SYSTEM_TEST(models_profiles, known_models_reason_cache_and_cost_by_default) {
    stack_up(with_servers("anthropic/claude-opus-5-6: {cache_s: 2, body: {max_tokens: 9000}},"
                          "anthropic/claude-opus-5-5: {helper: anthropic/gone}"),
             NOTHING);
    effort_is_sent();
    an_explorer_uses_the_helper("anthropic/claude-sonnet-5-6", "claude-haiku-5-5");
    money_is_counted_or_refused();
    a_cache_outlasts_a_command();
    EXPECT_TEXT(model_refusals(), "");
    model_control("only-known", "");
    an_explorer_uses_the_helper("anthropic/claude-opus-5-5", "claude-opus-5-5");
}

SYSTEM_TEST(models_profiles, usage_outlasts_a_killed_scheduler) {
    stack_up(model_start(NOTHING), NOTHING);
    const char *session = session_with("anthropic/claude-sonnet-5-6");
    fault_arm("before-commit:model.call.result", "kill");
    turn(session, "");
    fault_await("before-commit:model.call.result");
    cr_expect(json_int_at(usage_of(session), "calls") == 1);
    cr_expect(json_number_value(json_at(usage_of(session), "cost_usd")) > 0);

    model_says("Lost.");
    fault_arm("before-result:model.call", "kill");
    turn(session, "");
    cr_expect(json_int_at(usage_of(session), "calls") == 3);
    cr_expect(json_int_at(usage_of(session), "unpriced_calls") == 1);
}
