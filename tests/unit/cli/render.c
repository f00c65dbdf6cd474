#include "services/cli/render.h"

#include "common/io/file.h"
#include "tests/unit/support/check.h"

#include <stdio.h>

static const char *shown_after(Strings deltas) {
    const char *path = test_file("shown", S(""));
    CHECK(freopen(path, "w", stdout));
    Renderer renderer = {0};
    EACH (delta, deltas) {
        render_event(&renderer, "message.delta", json_of(quoted(*delta)));
    }
    render_event(&renderer, "message.assistant", json_of(quoted("{'text': 'One two three'}")));
    renderer_free(&renderer);
    SCOPED(Buf) shown = {0};
    CHECK(file_read(path, &shown, problem));
    return arena_text(scratch, buf_slice(&shown));
}

TEST(render, a_reply_is_shown_once_whichever_deltas_were_missed) {
    const char *one = "{'part': 'text', 'offset': 0, 'text': 'One '}";
    const char *two = "{'part': 'text', 'offset': 4, 'text': 'two '}";
    const char *three = "{'part': 'text', 'offset': 8, 'text': 'three'}";
    CHECK_TEXT(shown_after(STRINGS(one, two, three)), "One two three\n");
    CHECK_TEXT(shown_after(STRINGS(one, three)), "One two three\n");
    CHECK_TEXT(shown_after(STRINGS(two, three)), "One two three\n");
}
