/* The conversation with a provider: what is retried, what is streamed, and what stays valid. */
#include "tests/system/support/fake_model.h"

#include <string.h>

static const char *session_with(const char *model) {
    return session_new(fmt("{\"title\": \"Given\", \"model\": \"%s\"}", model));
}

static json_t *from_end(const json_t *list, size_t back) {
    return json_array_get(list, json_array_size(list) - back);
}

static const char *answer_to(const char *session, const char *text) {
    return json_text_at(run_result(message_send(session, text)), "text");
}

SYSTEM_TEST(models, cancel_kills_the_command_and_the_next_message_is_accepted) {
    stack_up(model_start(NOTHING), NOTHING);
    EACH (model, MODELS) {
        const char *session = session_with(*model);
        EventStream *stream = stream_open(session, 0);
        model_replies("{'calls': [{'name': 'bash', 'arguments': {'command': "
                      "'setsid sleep 600 & sleep 600 & echo begun; wait'}},"
                      "{'name': 'bash', 'arguments': {'command': 'touch second'}}]}");
        const char *run = message_send(session, "Wait");
        EXPECT_HAS(dump(stream_until(stream, "tool.output")), "begun");
        run_cancel(run);
        EXPECT_TEXT(json_text_at(run_wait(run), "status"), "cancelled");

        /* And once more, while the model is speaking. */
        model_replies("{'text': 'Never finished', 'hold': true}");
        run = message_send(session, "Speak");
        stream_until(stream, "message.delta");
        run_cancel(run);
        EXPECT_TEXT(json_text_at(run_wait(run), "status"), "cancelled");
        stream_close(stream);

        run_result(turn_start(session, "ls; cat /proc/[0-9]*/comm | grep -c sleep"));
        Strings seen = model_tool_results();
        cr_assert(seen.count == 3);
        EXPECT_TEXT(seen.items[0], "begun\n[cancelled, and was killed]");
        EXPECT_HAS(seen.items[1], "not run");
        EXPECT_TEXT(seen.items[2], "0\n[exit code 1]");
    }
}

SYSTEM_TEST(models, a_faulty_call_gets_a_result_that_the_model_can_act_on) {
    stack_up(model_start(NOTHING), NOTHING);
    EACH (model, MODEL_OF_EACH_DIALECT) {
        model_calls("bash", "''");
        model_calls("bash", "'{\\'command\\': \\'touch ran'");
        model_calls("bash", "'[1]'");
        model_calls("bash", "{'command': 7}");
        model_calls("multi_tool_use.parallel", "{}");
        model_replies("{'stop': 'length', 'calls': [{'name': 'write', 'arguments': '{\\'pa'}]}");
        model_says("I give up.");
        const char *session = session_with(*model);
        EXPECT_TEXT(answer_to(session, "Try"), "I give up.");
        Strings seen = model_tool_results();
        Strings hints =
            STRINGS("command", "not valid JSON", "JSON object", "command", "bash", "output limit");
        cr_assert(seen.count == hints.count);
        for (size_t i = 0; i < seen.count; i++) {
            EXPECT_HAS(seen.items[i], "Error: ");
            EXPECT_HAS(seen.items[i], hints.items[i]);
        }
        json_t *empty = json_array_get(events_of(session, "tool.started"), 0);
        EXPECT_TEXT(dump(json_at(empty, "data.arguments")), "{}");
    }
}

SYSTEM_TEST(models, odd_replies_leave_a_history_that_is_accepted) {
    stack_up(model_start(NOTHING), NOTHING);
    EACH (model, MODEL_OF_EACH_DIALECT) {
        const char *session = session_with(*model);
        EACH (silent, STRINGS("{}", "{'text': ' \\n'}", "{'thinking': 'Hm.'}")) {
            model_replies(*silent);
        }
        model_says("At last.");
        EXPECT_TEXT(answer_to(session, "Well?"), "At last.");
        EACH (way, STRINGS("unterminated", "drop", "trailing", "no-finish", "no-usage")) {
            model_replies(fmt("{'text': 'Whole.', 'untidy': '%s'}", *way));
            EXPECT_TEXT(answer_to(session, "And?"), "Whole.");
        }
        model_replies("{'stop': 'refusal'}");
        EXPECT_TEXT(json_text_at(run_wait(message_send(session, "Go on")), "error.code"),
                    "model_refused");
        model_replies("{'thinking': 'At length', 'stop': 'length'}");
        model_replies("{'text': 'Half of', 'stop': 'length'}");
        model_says("it.");
        EXPECT_HAS(answer_to(session, "Please"), "it.");
    }
}

SYSTEM_TEST(models, bytes_that_are_not_text_pass_in_both_directions) {
    stack_up(model_start(NOTHING), NOTHING);
    EACH (model, MODEL_OF_EACH_DIALECT) {
        const char *session = session_with(*model);
        model_replies("{'thinking': 'Nul \\u0000', 'text': 'a\\u0000b\\ud83dc', 'calls': [{'name': "
                      "'write', 'arguments': {'path': 'odd', 'content': 'x\\u0000y\\udc00z'}}]}");
        model_calls("bash", "{'command': 'echo a\\u0000; touch ran'}");
        model_runs("od -An -tx1 odd; ls; printf 'a\\0b\\377\\376c'; exit 3");
        model_replies("{'text': 'd\\u0000e\\ud83df 🐚'}");
        json_t *result = run_result(message_send(session, "Go"));
        EXPECT_TEXT(dump(json_at(result, "text")), "\"d\\u0000e�f 🐚\"");
        EXPECT_HAS(dump(events_of(session, "message.assistant")), "a\\u0000b�c");
        EXPECT_HAS(model_tool_results().items[1], "Error: ");
        EXPECT_HAS(dump(from_end(model_requests(), 1)),
                   " 78 00 79 ef bf bd 7a\\nodd\\na\\u0000b��c\\n[exit code 3]");
    }
}

SYSTEM_TEST(models, passing_faults_are_retried_and_their_calls_never_run) {
    stack_up(model_start(NOTHING), NOTHING);
    const char *call = "'calls': [{'name': 'bash', 'arguments': {'command': 'echo >>runs'}}]";
    EACH (model, MODELS) {
        const char *session = session_with(*model);
        model_replies("{'error': {'status': 529}}");
        model_replies("{'error': {'status': 429, 'headers': {'retry-after': '2'}}}");
        model_says("At last.");
        EXPECT_TEXT(answer_to(session, "Hello"), "At last.");
        json_t *requests = model_requests();
        cr_expect(json_int_at(from_end(requests, 1), "at_ms") -
                      json_int_at(from_end(requests, 2), "at_ms") >=
                  2 * SECOND_MS);

        EACH (way, STRINGS("drop", "end", "error")) {
            /* A stream that ends in good order is whole once it has given a finish reason. */
            const char *cut = text_equal(*way, "end") ? "'untidy': 'no-finish', " : "";
            model_replies(fmt("{'text': 'Broken', 'break': '%s', %s%s}", *way, cut, call));
            model_replies(fmt("{%s}", call));
        }
        model_says("Whole.");
        EXPECT_TEXT(answer_to(session, "Again"), "Whole.");
        EXPECT_TEXT(exec_ok(session, "wc -l <runs"), "3");
        cr_expect(json_array_size(events_of(session, "step.retrying")) == 4);
        cr_expect(!strstr(dump(from_end(model_requests(), 1)), "Broken"));
    }
}

SYSTEM_TEST(models, a_wrong_key_is_not_retried_and_is_named_but_not_shown) {
    stack_up(model_start(STRINGS("ANTHROPIC_API_KEY=mistyped-key", "OPENAI_API_KEY=mistyped-key")),
             NOTHING);
    Strings variables = STRINGS("ANTHROPIC_API_KEY", "OPENAI_API_KEY");
    for (size_t i = 0; i < variables.count; i++) {
        const char *session = session_with(MODELS.items[i]);
        json_t *run = run_wait(message_send(session, "Hello"));
        EXPECT_TEXT(json_text_at(run, "error.code"), "model_auth");
        EXPECT_HAS(json_text_at(run, "error.message"), variables.items[i]);
        cr_expect(json_array_size(model_requests()) == i + 1);
        cr_expect(!strstr(dump(events_of(session, NULL)), "mistyped"));
    }
    cr_expect(!strstr(slurp(stack.up->log), "mistyped"));
}

SYSTEM_TEST(models, replies_are_seen_live_and_messages_wait_their_turn) {
    stack_up(model_start(NOTHING), NOTHING);
    EACH (model, MODELS) {
        const char *session = session_with(*model);
        EventStream *stream = stream_open(session, 0);
        model_replies("{'text': 'One', 'hold': true}");
        model_says("Two");
        model_says("Three");
        const char *first = message_send(session, "First question");
        EXPECT_TEXT(json_text_at(stream_until(stream, "message.delta"), "data.text"), "One");
        stream_close(stream);
        const char *second = message_send(session, "Second question");
        const char *third = message_send(session, "Third question");
        EXPECT_TEXT(json_text_at(api_get(fmt("/v1/runs/%s", second)), "status"), "queued");
        model_release();
        EXPECT_TEXT(json_text_at(run_result(first), "text"), "One");
        EXPECT_TEXT(json_text_at(run_result(second), "text"), "Two");
        EXPECT_TEXT(json_text_at(run_result(third), "text"), "Three");
        const char *rest = dump(json_at(from_end(model_requests(), 1), "body.messages"));
        EACH (said, STRINGS("First question", "\"One", "Second question", "\"Two", "Third")) {
            rest = strstr(rest, *said);
            cr_assert(rest, "%s is missing or out of order", *said);
        }
    }
}

static Ran outboard_run(const char *prompt) {
    return sh_try(fmt("OUTBOARD_URL=%s OUTBOARD_TOKEN=%s %s run %s", stack.url, stack.token,
                      program("outboard"), prompt));
}

SYSTEM_TEST(models, outboard_run_shows_the_turn_and_exits_with_its_outcome) {
    stack_up(model_start(NOTHING), NOTHING);
    model_runs("echo $((6 * 7)); exit 9");
    model_replies("{'text': 'It failed, \\u001b[2Jas asked.'}");
    Ran good = outboard_run("Fail a command");
    cr_expect(good.status == 0, "%s", good.out);
    EXPECT_HAS(good.out, "42\n");
    EXPECT_HAS(good.out, "as asked.");
    cr_expect(!strchr(good.out, '\x1b'), "the model's text steers the terminal");

    model_window(9);
    Ran bad = outboard_run("Say much");
    cr_expect(bad.status == 1, "%s", bad.out);
    EXPECT_HAS(bad.out, "context window");
}
