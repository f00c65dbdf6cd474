#include "services/cli/render.h"

#include "common/io/file.h"
#include "tests/unit/support/check.h"

#include <stdio.h>

static const char *capture_output(void) {
    const char *path = test_file("shown", S(""));
    CHECK(freopen(path, "w", stdout));
    return path;
}

static const char *captured(const char *path) {
    SCOPED(Buf) shown = {0};
    CHECK(file_read(path, &shown, problem));
    return arena_text(scratch, buf_slice(&shown));
}

static const char *shown_after(Strings deltas) {
    const char *path = capture_output();
    Renderer renderer = {0};
    EACH (delta, deltas) {
        render_event(&renderer, "message.delta", json_of(quoted(*delta)));
    }
    render_event(&renderer, "message.assistant", json_of(quoted("{'text': 'One two three'}")));
    renderer_free(&renderer);
    return captured(path);
}

TEST(render, a_reply_is_shown_once_whichever_deltas_were_missed) {
    const char *one = "{'part': 'text', 'offset': 0, 'text': 'One '}";
    const char *two = "{'part': 'text', 'offset': 4, 'text': 'two '}";
    const char *three = "{'part': 'text', 'offset': 8, 'text': 'three'}";
    CHECK_TEXT(shown_after(STRINGS(one, two, three)), "One two three\n");
    CHECK_TEXT(shown_after(STRINGS(one, three)), "One two three\n");
    CHECK_TEXT(shown_after(STRINGS(two, three)), "One two three\n");
}

TEST(render, the_start_of_a_sandbox_does_not_break_into_a_reply) {
    static const char *const EVENTS[][2] = {
        {"exec.output", "{'text': '10%'}"},
        {"message.delta", "{'part': 'text', 'offset': 0, 'text': 'One '}"},
        {"exec.output", "{'text': '100%'}"},
        {"step.retrying", "{'kind': 'git.fetch', 'error': {'message': 'HTTP 502'}}"},
        {"message.delta", "{'part': 'text', 'offset': 4, 'text': 'two '}"},
        {"message.assistant", "{'text': 'One two three'}"},
        {"message.delta", "{'part': 'text', 'offset': 0, 'text': 'Four'}"},
        {"script.finished", "{'failure': 'It broke'}"},
        {"run.finished", "{}"},
    };
    const char *path = capture_output();
    Renderer renderer = {0};
    for (size_t i = 0; i < COUNT_OF(EVENTS); i++) {
        render_event(&renderer, EVENTS[i][0], json_of(quoted(EVENTS[i][1])));
    }
    renderer_free(&renderer);
    CHECK_TEXT(captured(path),
               "10%\nOne two three\n100%\nHTTP 502; trying again in 0.0 s\nFour\nIt broke\n");
}

TEST(render, an_outage_says_what_is_awaited_and_for_how_long) {
    const char *path = capture_output();
    Renderer renderer = {0};
    render_event(&renderer, "step.retrying",
                 json_of(quoted("{'patience_ms': 3600000, 'error': {'message': 'HTTP 529'}}")));
    renderer_free(&renderer);
    CHECK_HAS(captured(path), "HTTP 529; waiting up to 60 min for that to pass");
}

TEST(render, a_call_that_is_to_be_approved_cannot_reorder_its_text) {
    const char *path = capture_output();
    render_subject(json_of(quoted("{'kind': 'tool_approval', 'tool': 'bash',"
                                  " 'arguments': {'command': 'a\\u202eb\\u2066 \\u20ac'}}")));
    CHECK_HAS(captured(path), "a\\u202Eb\\u2066 €");
}
