#include "services/scheduler/models/compaction/plan.h"

#include "common/base/utf8.h"
#include "services/scheduler/models/messages.h"

/* Each is the part of the room that one kind of message may take. */
#define RECENT_SHARE 4
#define TASK_SHARE 2
#define PROMPTS_SHARE 10
#define STANDING_SHARE 10
#define SUMMARY_SHARE 10

#define DIGEST_WORDS_BYTES (16 * KIB)
#define DIGEST_TOOL_BYTES (2 * KIB)
#define CLIP_MIN_BYTES 200
#define TODO_TOOL "todo_write"
#define TODOS_HEAD NOTICE_HEAD "Your todo list: "
#define IMAGE_NOTE "[an image was left out here, to make room]"
#define INSTRUCTIONS_NOTE " They no longer fit here, so read that file first."

static Slice clip(Slice text, size_t max_bytes, Arena *arena) {
    max_bytes = max_size(max_bytes, CLIP_MIN_BYTES);
    if (text.len <= max_bytes) {
        return text;
    }
    SCOPED(Buf) clipped = {0};
    buf_add(&clipped, utf8_head(text, max_bytes / 2));
    buf_printf(&clipped, "\n[... %zu bytes left out to fit the window ...]\n",
               text.len - max_bytes);
    buf_add(&clipped, utf8_tail(text, max_bytes / 2));
    return arena_copy(arena, buf_slice(&clipped));
}

static size_t bytes_for(int64_t tokens) {
    return (size_t)max_int(tokens, 0) * BYTES_PER_TOKEN;
}

static Slice joined(Slice text, const char *more, Arena *arena) {
    SCOPED(Buf) both = {0};
    buf_add(&both, text);
    buf_add_text(&both, more);
    return arena_copy(arena, buf_slice(&both));
}

static bool is_result(const Message *message) {
    return message->blocks.count && text_equal(message->blocks.items[0].type, BLOCK_TOOL_RESULT);
}

void compaction_shed_pictures(Messages conversation, bool all, Arena *arena) {
    bool seen = false;
    for (size_t i = conversation.count; i-- > 0;) {
        Message *message = &conversation.items[i];
        seen |= text_equal(message->role, ROLE_ASSISTANT);
        if (all || (seen && is_result(message))) {
            message_replace_pictures(message, IMAGE_NOTE, arena);
        }
    }
}

/* Reasoning is signed for the history that it followed, so it cannot come along. */
static Message copy_within(const Message *message, int64_t tokens, Arena *arena) {
    bool fits = message_tokens(message) <= tokens;
    Message copy = {message->role, message->dialect, .topic = message->topic, message->note,
                    .model = message->model};
    EACH (block, message->blocks) {
        Block kept = *block;
        if (text_equal(kept.type, BLOCK_REASONING)) {
            continue;
        }
        if (!fits && !text_equal(kept.type, BLOCK_TOOL_CALL)) {
            kept.text = clip(kept.text, bytes_for(tokens), arena);
        }
        *ARRAY_PUSH(arena, &copy.blocks) = kept;
    }
    if (!fits) {
        message_replace_pictures(&copy, IMAGE_NOTE, arena);
    }
    return copy;
}

static bool is_prompt(const Message *message) {
    return text_equal(message->role, ROLE_USER) && !is_result(message) && !message->note &&
           text_empty(message->topic);
}

static bool stands(const Message *message) {
    return text_equal(message->role, ROLE_SYSTEM) || !text_empty(message->topic);
}

/* The first paragraph of a folder's instructions says which file they are from. */
static void name_instructions(Message *message, Arena *arena) {
    Slice text = message_text(arena, message, BLOCK_TEXT);
    size_t end = slice_find(text, S("\n\n"));
    if (end != NOT_FOUND) {
        text = joined(slice_head(text, end), INSTRUCTIONS_NOTE, arena);
        message->blocks = message_of_text(arena, message->role, text).blocks;
    }
}

/* The newest are served first, and others named while there is room. The system prompt stays. */
static void fit_standing(Messages *lasting, int64_t room, Arena *arena) {
    for (size_t i = lasting->count; i-- > 0;) {
        Message *message = &lasting->items[i];
        if (text_equal(message->role, ROLE_SYSTEM)) {
            continue;
        }
        if (message_tokens(message) > room) {
            name_instructions(message, arena);
        }
        if ((room -= message_tokens(message)) < 0) {
            ARRAY_REMOVE(lasting, message);
        }
    }
}

/* A list counts once its call is answered without an error. `open` has those that await that. */
static void follow_todos(CompactionPlan *plan, const Message *message, Blocks *open, Arena *arena) {
    open->count = is_result(message) ? open->count : 0;
    EACH (block, message->blocks) {
        if (text_equal(block->type, BLOCK_TOOL_CALL) && text_equal(block->tool, TODO_TOOL)) {
            *ARRAY_PUSH(arena, open) = *block;
        } else if (text_equal(block->type, BLOCK_TOOL_RESULT) && !block->is_error) {
            EACH (call, *open) {
                plan->todos = text_equal(call->call_id, block->call_id) ? call->text : plan->todos;
            }
        }
    }
}

/* Sorts out the messages that stand, and returns the rest. */
static Messages take_standing(CompactionPlan *plan, Messages conversation, Arena *arena) {
    Messages talk = {0};
    Messages lasting = {0};
    Blocks written = {0};
    EACH (message, conversation) {
        if (text_equal(message->topic, TOPIC_TODOS)) {
            plan->todos = message_text(arena, message, BLOCK_TEXT);
        } else if (stands(message)) {
            messages_keep_standing(&lasting, message, arena);
        } else {
            *ARRAY_PUSH(arena, &talk) = *message;
        }
        follow_todos(plan, message, &written, arena);
    }
    fit_standing(&lasting, plan->room_tokens / STANDING_SHARE, arena);
    plan->lasting = lasting;
    return talk;
}

/* Returns where the recent messages begin. The last reply's results are cut, and not left out. */
static size_t take_recent(CompactionPlan *plan, Messages talk, Arena *arena) {
    int64_t room = plan->room_tokens / RECENT_SHARE;
    int64_t each = INT64_MAX;
    int64_t weight = 0;
    size_t first = talk.count;
    for (size_t i = talk.count; i-- > 0 && (weight <= room || first == talk.count);) {
        const Message *message = &talk.items[i];
        weight += message_tokens(message);
        bool reply = text_equal(message->role, ROLE_ASSISTANT);
        if (weight <= room) {
            first = reply || is_prompt(message) ? i : first;
        } else if (first == talk.count && (reply || is_prompt(message))) {
            int64_t left = room - message_tokens(message);
            each = reply && left > 0 ? left / (int64_t)(talk.count - i - 1) : each;
            first = reply && left > 0 ? i : first;
            break;
        }
    }
    for (size_t i = first; i < talk.count; i++) {
        *ARRAY_PUSH(arena, &plan->recent) =
            copy_within(&talk.items[i], i == first ? INT64_MAX : each, arena);
    }
    return first;
}

static void take_prompts(CompactionPlan *plan, Arena *arena) {
    Messages prompts = {0};
    EACH (message, plan->older) {
        if (is_prompt(message)) {
            *ARRAY_PUSH(arena, &prompts) = *message;
        }
    }
    int64_t share = plan->room_tokens / PROMPTS_SHARE;
    int64_t room = share;
    size_t first_kept = prompts.count ? prompts.count - 1 : 0;
    while (first_kept > 1 && (room -= message_tokens(&prompts.items[first_kept - 1])) >= 0) {
        first_kept--;
    }
    for (size_t i = 0; i < prompts.count; i = max_size(i + 1, first_kept)) {
        int64_t tokens = i + 1 == prompts.count ? plan->room_tokens / TASK_SHARE : share;
        *ARRAY_PUSH(arena, &plan->lasting) = copy_within(&prompts.items[i], tokens, arena);
    }
}

CompactionPlan compaction_plan(Messages conversation, int64_t room_tokens, Arena *arena) {
    CompactionPlan plan = {.room_tokens = room_tokens};
    Messages talk = take_standing(&plan, conversation, arena);
    plan.older = (Messages){talk.items, take_recent(&plan, talk, arena)};
    take_prompts(&plan, arena);
    return plan;
}

Slice compaction_digest(const CompactionPlan *plan, size_t max_bytes, Arena *arena) {
    SCOPED(Buf) text = {0};
    EACH (message, plan->older) {
        EACH (block, message->blocks) {
            bool words = text_equal(block->type, BLOCK_TEXT);
            if (words) {
                buf_printf(&text, "[%s]\n", message->note ? "note" : message->role);
            } else if (text_equal(block->type, BLOCK_TOOL_CALL)) {
                buf_printf(&text, "[call of %s]\n", block->tool);
            } else if (text_equal(block->type, BLOCK_TOOL_RESULT)) {
                buf_add_text(&text, "[result]\n");
            } else {
                continue;
            }
            size_t most = message->note ? max_bytes
                          : words       ? DIGEST_WORDS_BYTES
                                        : DIGEST_TOOL_BYTES;
            buf_add(&text, clip(block->text, most, arena));
            buf_add_text(&text, "\n\n");
        }
    }
    return arena_copy(arena, clip(buf_slice(&text), max_bytes, arena));
}

static void add_note(Messages *messages, const char *topic, Slice text, Arena *arena) {
    Message *note = ARRAY_PUSH(arena, messages);
    *note = message_of_text(arena, ROLE_USER, text);
    note->note = true;
    note->topic = topic;
}

Messages compaction_assemble(const CompactionPlan *plan, Slice summary, Arena *arena) {
    Messages messages = {plan->lasting.items, plan->lasting.count};
    SCOPED(Buf) text = {0};
    buf_add_text(&text,
                 NOTICE_HEAD "The conversation has been shortened. Go on with the "
                             "latest request; this is what happened before what follows:\n\n");
    buf_add(&text, clip(summary, bytes_for(plan->room_tokens / SUMMARY_SHARE), arena));
    if (plan->older.count) {
        add_note(&messages, "", arena_copy(arena, buf_slice(&text)), arena);
    }
    if (plan->todos.len) {
        buf_set(&text, slice_starts_with(plan->todos, S(TODOS_HEAD)) ? S("") : S(TODOS_HEAD));
        buf_add(&text, plan->todos);
        add_note(&messages, TOPIC_TODOS, arena_copy(arena, buf_slice(&text)), arena);
    }
    EACH (message, plan->recent) {
        *ARRAY_PUSH(arena, &messages) = *message;
    }
    return messages;
}
