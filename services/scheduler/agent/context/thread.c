#include "services/scheduler/agent/context/thread.h"

#include "common/base/map.h"

#include <inttypes.h>

Thread thread_of_session(Flow *flow) {
    return (Thread){flow, &flow->session->head, &flow->session->standing};
}

/* A mark is "HASH TOPIC". */
static const char **mark_of(Thread thread, const char *topic) {
    EACH (mark, *thread.standing) {
        Slice rest = slice_of(*mark);
        slice_split(&rest, ' ');
        if (slice_is(rest, topic)) {
            return mark;
        }
    }
    return NULL;
}

bool thread_say(Thread thread, const Message *message) {
    Arena *arena = thread.flow->arena;
    if (!text_empty(message->topic)) {
        const char *fresh =
            arena_printf(arena, "%" PRIx64 " %s",
                         hash_bytes(message_text(arena, message, BLOCK_TEXT)), message->topic);
        const char **mark = mark_of(thread, message->topic);
        if (mark && text_equal(*mark, fresh)) {
            return false;
        }
        *(mark ? mark : ARRAY_PUSH(arena, thread.standing)) = fresh;
    }
    flow_message(thread.flow, thread.head, message);
    return true;
}

void thread_note(Thread thread, const char *text) {
    Arena *arena = thread.flow->arena;
    Message note =
        message_of_text(arena, ROLE_USER, slice_of(arena_printf(arena, NOTICE_HEAD "%s", text)));
    note.note = true;
    thread_say(thread, &note);
}

bool thread_knows(Thread thread, const char *topic) {
    return mark_of(thread, topic) != NULL;
}

Strings thread_topics(Thread thread, const char *prefix) {
    Strings topics = {0};
    EACH (mark, *thread.standing) {
        Slice rest = slice_of(*mark);
        slice_split(&rest, ' ');
        if (slice_take_prefix(&rest, slice_of(prefix))) {
            strings_add(thread.flow->arena, &topics, rest.data);
        }
    }
    return topics;
}

void thread_restart(Thread thread, Messages messages) {
    *thread.head = 0;
    thread.standing->count = 0;
    EACH (message, messages) {
        thread_say(thread, message);
    }
}
