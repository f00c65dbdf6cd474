/* The operator's file of models, and what follows from it: windows, fallbacks, usage, budgets. */
#include "tests/system/support/command.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/people.h"

#include <string.h>

#define DOT_GIF "R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw=="
#define MODELS_YAML               \
    "own/small: {window: 12000}," \
    "own/dear: {price: {input: 100, output: 1000, cache_read: 10}, fallback: openai/spare}"

static const char *last_request(void) {
    json_t *requests = model_requests();
    return dump(json_array_get(requests, json_array_size(requests) - 1));
}

static void think_with(const char *session, const char *model) {
    model_replies("{'thinking': 'Hm.', 'text': 'Yes.'}");
    run_result(
        session_do(session, "messages", fmt("{\"text\": \"So?\", \"model\": \"%s\"}", model)));
}

static void usage_comes_in_pages(void) {
    json_t *whole = json_at(api_get("/v1/usage?by=model"), "usage");
    json_t *gathered = keep(json_array());
    size_t pages = 0;
    for (const char *cursor = ""; !pages || *cursor; pages++) {
        json_t *page =
            api_get(fmt("/v1/usage?by=model&limit=2%s%s", pages ? "&cursor=" : "", cursor));
        json_array_extend(gathered, json_at(page, "usage"));
        cursor = json_text_at(page, "next_cursor");
    }
    EXPECT_TEXT(dump(gathered), dump(whole));
    cr_expect(pages > 2 && pages == (json_array_size(whole) + 1) / 2);
}

/* Each endpoint is asked once, however many models it has. */
static void doctor_tries_the_endpoints(Strings env) {
    Ran well = command_try(env, "doctor");
    EXPECT_HAS(well.out, "anthropic/stand-in replied at http://127.0.0.1:");
    EXPECT_HAS(well.out, "own/small replied");
    cr_expect(well.status == 0 && !strstr(well.out, "own/dear"), "%s", well.out);
    strings_add(&test_arena, &env, "OWN_KEY=hunter2-wrong");
    Ran ill = command_try(env, "doctor");
    EXPECT_HAS(ill.out, "OWN_KEY");
    cr_expect(ill.status == 1 && !strstr(ill.out, "hunter2"), "%s", ill.out);
    strings_add(&test_arena, &env, fmt("ANTHROPIC_BASE_URL=%s", model_url("/nowhere")));
    EXPECT_HAS(command_try(env, "doctor").out,
               "stand-in was not found; check its name and ANTHROPIC_BASE_URL");
}

SYSTEM_TEST(models_config, models_are_switched_fallen_back_from_and_kept_within_their_windows) {
    Strings env = model_configure(model_start(NOTHING), MODELS_YAML);
    stack_up(env, NOTHING);
    json_t *listed = json_at(api_get("/v1/models"), "models");
    cr_expect(json_array_size(listed) == 3);
    cr_expect(json_int_at(json_array_get(listed, 1), "window_tokens") == 12000);
    EXPECT_STATUS(api("POST", "/v1/sessions", "{\"model\": \"other/x\"}"), 422);

    /* The stand-in refuses reasoning that is not the model's own. */
    const char *session = session_new("{\"title\": \"Given\", \"model\": \"own/dear\"}");
    EACH (model,
          STRINGS("own/dear", "anthropic/stand-in", "openai/stand-in", "responses/x", "own/dear")) {
        think_with(session, *model);
    }
    cr_expect(slice_count(slice_of(last_request()), S("\"encrypted_content\"")) == 1);

    model_replies("{'error': {'status': 503}}");
    think_with(session, "own/dear");
    json_t *fallback = json_array_get(events_of(session, "model.fallback"), 0);
    EXPECT_TEXT(json_text_at(fallback, "data.to"), "openai/spare");
    EXPECT_HAS(json_text_at(fallback, "data.reason"), "503");

    model_replies("{'text': 'Whole.', 'break': 'end'}");
    const char *terse = "{\"text\": \"So?\", \"model\": \"openai/x\"}";
    EXPECT_TEXT(json_text_at(run_result(session_do(session, "messages", terse)), "text"), "Whole.");

    EACH (model, STRINGS("anthropic/stand-in", "openai/stand-in", "responses/x")) {
        model_says("A dot.");
        run_result(session_do(session_new(fmt("{\"model\": \"%s\"}", *model)), "messages",
                              "{\"text\": \"Look\", \"images\": [\"" DOT_GIF "\"]}"));
        EXPECT_HAS(last_request(), DOT_GIF);
    }

    /* The provider would take any length, so only the file can have caused this. */
    session = session_new("{\"title\": \"Given\", \"model\": \"own/small\"}");
    for (int i = 0; i < 6; i++) {
        model_runs(fmt("seq %d 2300", 1000 + i));
    }
    model_says("Done.");
    run_result(message_send(session, "Count"));
    size_t compactions = count_events(session, "context.compacted");
    json_t *sums = json_at(api_get(fmt("/v1/usage?session=%s", session)), "usage");
    cr_expect(compactions > 0);
    cr_expect(json_int_at(json_array_get(sums, 0), "helper_calls") == (int64_t)compactions);
    cr_expect(json_int_at(json_array_get(sums, 0), "failed_calls") == 0);
    usage_comes_in_pages();
    doctor_tries_the_endpoints(env);
}

static const char *sums_for(const char *key, const char *query) {
    return EXPECT_STATUS(api_as(key, "GET", fmt("/v1/usage?%s", query), NULL), 200).body.data;
}

static json_t *turn_as(const Person *person, const char *session) {
    const char *path = fmt("/v1/sessions/%s/messages", session);
    return run_wait(post_as(person->key, path, "{'text': 'Go'}", "run_id"));
}

SYSTEM_TEST(models_config, usage_is_reported_and_a_users_budget_stops_subagents_too) {
    stack_up(model_configure(model_start(NOTHING), MODELS_YAML), NOTHING);
    Person spender = person_new("spender", "member");
    Person other = person_new("other", "member");
    const char *budget = fmt("/v1/users/%s/budget", spender.id);
    const char *session =
        post_as(spender.key, "/v1/sessions", "{'title': 'Given', 'model': 'own/dear'}", "id");
    EXPECT_STATUS(api_as(stack.token, "PUT", budget, "{'period': 'week'}"), 422);
    EXPECT_STATUS(api_as(stack.token, "PUT", budget, "{'period': 'day', 'cost_usd': 0.08}"), 200);

    /* A day's budget begins again at midnight. */
    WAIT_UNTIL(clock_now_ms() % DAY_MS < DAY_MS - 30 * SECOND_MS);
    /* Each reply costs $0.0402. */
    model_calls("task", "{'agent': 'explorer', 'prompt': 'Look'}");
    model_calls("glob", "{'pattern': '*'}");
    EXPECT_TEXT(json_text_at(turn_as(&spender, session), "error.code"), "user_budget_exceeded");
    EXPECT_HAS(json_text_at(turn_as(&spender, session), "error.message"),
               "day's budget of `cost_usd`");
    cr_expect(json_array_size(model_requests()) == 2);
    EXPECT_TEXT(json_text_at(api_as(spender.key, "GET", budget, NULL).json, "reached"), "cost_usd");

    EXPECT_STATUS(api_as(stack.token, "PUT", budget, "{'period': 'month', 'steps': 9}"), 200);
    model_replies("{'error': {'status': 400}}");
    EXPECT_TEXT(json_text_at(turn_as(&spender, session), "error.code"), "model_error");

    EXPECT_HAS(sums_for(spender.key, "by=model"),
               "\"key\":\"own/"
               "dear\",\"calls\":3,\"failed_calls\":1,\"helper_calls\":0,\"input_tokens\":200");
    EXPECT_HAS(sums_for(stack.token, "by=user"), spender.id);
    EXPECT_HAS(sums_for(other.key, fmt("session=%s", session)), "\"usage\":[]");
    EXPECT_STATUS(api_as(other.key, "GET", fmt("/v1/usage?user=%s", spender.id), NULL), 403);
    EXPECT_STATUS(api_as(other.key, "GET", budget, NULL), 403);
    const char *table = outboard_as(spender.key, "usage --by session");
    EXPECT_HAS(table, session);
    EXPECT_HAS(table, "0.0804");
}
