/* Every dialect against a mock that others wrote: @copilotkit/aimock. */
#include "tests/system/support/fake_server.h"

#include <stdio.h>
#include <string.h>

#define PROGRAM (SOURCE_DIR "/tests/node_modules/.bin/llmock")
#define LISTENING "listening on "

static const char FIXTURES[] =
    "{'fixtures': ["
    "{'match': {'toolCallId': 'call_greet'}, 'response': {'content': 'I wrote the greeting.'}},"
    "{'match': {'userMessage': 'Greet'}, 'response': {'reasoning': 'A file will do.', 'toolCalls':"
    "[{'id': 'call_greet', 'name': 'write', 'arguments': {'path': 'hello', 'content': 'héllo'}}]}}"
    "]}";

static const char *aimock_start(void) {
    sh(fmt("echo '%s' >fixtures.json", requote(FIXTURES)));
    Background *mock = background_start(
        STRINGS("node", PROGRAM, "-h", "127.0.0.1", "-p", "0", "-f", "fixtures.json"), NOTHING);
    WAIT_UNTIL(strstr(slurp(mock->log), LISTENING) || !background_running(mock));
    cr_assert(background_running(mock), "%s", slurp(mock->log));
    Slice rest = slice_of(strstr(slurp(mock->log), LISTENING) + strlen(LISTENING));
    return arena_text(&test_arena, slice_first_line(rest));
}

SYSTEM_TEST(models_aimock, a_turn_with_a_tool_call_runs_in_every_dialect) {
    if (sh_try("{ echo v20.15; node --version; } | sort --version-sort --check").status != 0) {
        /* Criterion shows a skip only when verbose. */
        fputs("models_aimock is skipped: it needs Node 20.15 or later\n", stderr);
        cr_skip_test("aimock needs Node 20.15 or later");
    }
    const char *url = aimock_start();
    stack_up(STRINGS(fmt("ANTHROPIC_BASE_URL=%s", url), fmt("OPENAI_BASE_URL=%s/v1", url)),
             NOTHING);
    EACH (model, STRINGS("anthropic/claude-sonnet-4-5", "openai/gpt-5", "responses/gpt-5")) {
        const char *session = session_new(fmt("{\"model\": \"%s\"}", *model));
        EXPECT_TEXT(json_text_at(run_result(message_send(session, "Greet")), "text"),
                    "I wrote the greeting.");
        EXPECT_TEXT(exec_ok(session, "cat hello"), "héllo");
        EXPECT_HAS(dump(events_of(session, "message.assistant")), "A file will do.");
    }
}
