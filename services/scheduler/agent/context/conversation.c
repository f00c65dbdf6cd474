#include "services/scheduler/agent/context/conversation.h"

#include "common/base/map.h"

#include <inttypes.h>

Conversation conversation_of_session(Flow *flow) {
    return (Conversation){flow, &flow->session->head, &flow->session->standing};
}

/* A mark is "HASH TOPIC". */
static const char **mark_of(Conversation conversation, const char *topic) {
    EACH (mark, *conversation.standing) {
        Slice rest = slice_of(*mark);
        slice_split(&rest, ' ');
        if (slice_is(rest, topic)) {
            return mark;
        }
    }
    return NULL;
}

bool conversation_say(Conversation conversation, const Message *message) {
    Arena *arena = conversation.flow->arena;
    if (!text_empty(message->topic)) {
        const char *fresh =
            arena_printf(arena, "%" PRIx64 " %s",
                         hash_bytes(message_text(arena, message, BLOCK_TEXT)), message->topic);
        const char **mark = mark_of(conversation, message->topic);
        if (mark && text_equal(*mark, fresh)) {
            return false;
        }
        *(mark ? mark : ARRAY_PUSH(arena, conversation.standing)) = fresh;
    }
    flow_message(conversation.flow, conversation.head, message);
    return true;
}

void conversation_note(Conversation conversation, const char *text) {
    Arena *arena = conversation.flow->arena;
    Message note =
        message_of_text(arena, ROLE_USER, slice_of(arena_printf(arena, NOTICE_HEAD "%s", text)));
    note.note = true;
    conversation_say(conversation, &note);
}

bool conversation_knows(Conversation conversation, const char *topic) {
    return mark_of(conversation, topic) != NULL;
}

Strings conversation_topics(Conversation conversation, const char *prefix) {
    Strings topics = {0};
    EACH (mark, *conversation.standing) {
        Slice rest = slice_of(*mark);
        slice_split(&rest, ' ');
        if (slice_take_prefix(&rest, slice_of(prefix))) {
            strings_add(conversation.flow->arena, &topics, rest.data);
        }
    }
    return topics;
}

void conversation_restart(Conversation conversation, Messages messages) {
    *conversation.head = 0;
    conversation.standing->count = 0;
    EACH (message, messages) {
        conversation_say(conversation, message);
    }
}
