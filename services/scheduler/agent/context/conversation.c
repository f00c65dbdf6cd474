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
    const char *fresh = NULL;
    const char **mark = NULL;
    if (!text_empty(message->topic)) {
        fresh = arena_printf(arena, "%" PRIx64 " %s",
                             hash_bytes(message_text(arena, message, BLOCK_TEXT)), message->topic);
        mark = mark_of(conversation, message->topic);
    }
    if (mark && text_equal(*mark, fresh)) {
        return false;
    }
    if (conversation.held) {
        /* This makes a deep copy, since the caller's text may not outlast the call. */
        Slice encoded = wire_encode_in(arena, &WIRE_MESSAGE, message);
        const Message *copy = wire_decode(arena, &WIRE_MESSAGE, encoded, IGNORE_ERROR);
        REQUIRE(copy);
        *ARRAY_PUSH(arena, conversation.held) = *copy;
        return true;
    }
    if (fresh) {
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

/* They are kept as one mark, so that they go wherever the conversation does. */
#define TOOLS_MARK "- "

static const char **tools_mark(Conversation conversation) {
    EACH (mark, *conversation.standing) {
        if (slice_starts_with(slice_of(*mark), S(TOOLS_MARK))) {
            return mark;
        }
    }
    return NULL;
}

Strings conversation_tools(Conversation conversation) {
    Arena *arena = conversation.flow->arena;
    const char **mark = tools_mark(conversation);
    Strings tools = {0};
    for (Slice rest = slice_skip(slice_of(mark ? *mark : ""), S(TOOLS_MARK).len); rest.len;) {
        strings_add(arena, &tools, arena_text(arena, slice_split(&rest, ',')));
    }
    return tools;
}

void conversation_set_tools(Conversation conversation, Strings tools) {
    Arena *arena = conversation.flow->arena;
    SCOPED(Buf) text = {0};
    buf_add_text(&text, TOOLS_MARK);
    EACH (tool, tools) {
        buf_printf(&text, "%s,", *tool);
    }
    const char **mark = tools_mark(conversation);
    *(mark ? mark : ARRAY_PUSH(arena, conversation.standing)) = arena_text(arena, buf_slice(&text));
}

void conversation_restart(Conversation conversation, Messages messages) {
    *conversation.head = 0;
    conversation.standing->count = 0;
    EACH (message, messages) {
        conversation_say(conversation, message);
    }
}
