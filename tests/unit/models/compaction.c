#include "services/scheduler/models/compaction/plan.h"
#include "services/scheduler/models/messages.h"
#include "tests/unit/support/check.h"

static Message *say(Messages *messages, const char *role, const char *text) {
    Message *message = ARRAY_PUSH(scratch, messages);
    *message = message_of_text(scratch, role, slice_of(text));
    return message;
}

static void add_round(Messages *messages, const char *tool, const char *arguments, size_t calls,
                      size_t result_bytes) {
    Message reply = {ROLE_ASSISTANT};
    *ARRAY_PUSH(scratch, &reply.blocks) = (Block){BLOCK_REASONING, S("hm"), .opaque = S("{}")};
    for (size_t i = 0; i < calls; i++) {
        const char *id = arena_printf(scratch, "%zu.%zu", messages->count, i);
        *ARRAY_PUSH(scratch, &reply.blocks) = (Block){BLOCK_TOOL_CALL, quoted(arguments), id, tool};
    }
    *ARRAY_PUSH(scratch, messages) = reply;
    for (size_t i = 1; i <= calls; i++) {
        Block *result = say(messages, ROLE_USER, repeated("x", result_bytes))->blocks.items;
        result->type = BLOCK_TOOL_RESULT;
        result->call_id = reply.blocks.items[i].call_id;
    }
}

static Messages compacted(Messages messages, int64_t room) {
    CompactionPlan plan = compaction_plan(messages, room, scratch);
    return compaction_assemble(&plan, compaction_digest(&plan, 100000, scratch), scratch);
}

/* Checks that calls and results pair up, and returns all the text. */
static Slice check_sound(Messages messages, int64_t room) {
    SCOPED(Buf) all = {0};
    Strings open = {0};
    int64_t weight = 0;
    EACH (message, messages) {
        weight += message_tokens(message);
        CHECK(open.count == 0 || text_equal(message->blocks.items[0].type, BLOCK_TOOL_RESULT));
        EACH (block, message->blocks) {
            CHECK(!text_equal(block->type, BLOCK_REASONING));
            if (text_equal(block->type, BLOCK_TOOL_CALL)) {
                strings_add(scratch, &open, block->call_id);
            } else if (text_equal(block->type, BLOCK_TOOL_RESULT)) {
                CHECK(open.count && text_equal(open.items[0], block->call_id));
                ARRAY_REMOVE(&open, open.items);
            }
            buf_add(&all, block->text);
        }
    }
    CHECK_INT(open.count, 0);
    CHECK(weight < room * 2 / 3);
    return arena_copy(scratch, buf_slice(&all));
}

TEST(compaction, keeps_the_task_the_todos_and_whole_pairs_however_often_it_is_done) {
    uint64_t seed = 3;
    for (int trial = 0; trial < 20; trial++) {
        Messages messages = {0};
        int64_t room = 4000 + (int64_t)pick(&seed, 20000);
        say(&messages, ROLE_SYSTEM, "ROOT");
        say(&messages, ROLE_SYSTEM, "OLD RULES")->topic = "rules";
        say(&messages, ROLE_USER, "FIRST TASK");
        say(&messages, ROLE_SYSTEM, "NEW RULES")->topic = "rules";
        add_round(&messages, "todo_write", "{'todos':['THE LIST']}", 1, 10);
        add_round(&messages, "todo_write", "{'todos':'REFUSED'}", 1, 10);
        messages.items[messages.count - 1].blocks.items[0].is_error = true;
        say(&messages, ROLE_USER, "LAST TASK");
        for (int times = 0; times < 4; times++) {
            for (size_t rounds = 1 + pick(&seed, 30); rounds--;) {
                add_round(&messages, "read", "{}", 1 + pick(&seed, 3), 1U << pick(&seed, 16));
            }
            const char *last_call = messages.items[messages.count - 1].blocks.items[0].call_id;
            messages = compacted(messages, room);
            Slice all = check_sound(messages, room);
            CHECK(slice_starts_with(all, S("ROOTNEW RULES")));
            CHECK_HAS(all, "FIRST TASK");
            CHECK_HAS(all, "LAST TASK");
            CHECK_HAS(all, quoted("Your todo list: {'todos':['THE LIST']}"));
            CHECK_TEXT(messages.items[messages.count - 1].blocks.items[0].call_id, last_call);
        }
    }
}

TEST(compaction, cuts_a_prompt_or_drops_a_call_that_could_never_fit) {
    Messages messages = {0};
    say(&messages, ROLE_USER, arena_printf(scratch, "START%sEND", repeated("y", 90000)));
    add_round(&messages, "write", arena_printf(scratch, "{'c':'%s'}", repeated("z", 90000)), 1, 9);
    Slice all = check_sound(compacted(messages, 8000), 8000);
    CHECK_HAS(all, "bytes left out to fit the window");
    CHECK_HAS(all, "yEND[Notice");
}

TEST(compaction, remembers_which_model_wrote_a_reply) {
    Messages messages = {0};
    say(&messages, ROLE_USER, "TASK");
    say(&messages, ROLE_ASSISTANT, "Done.")->model = "google/gemini";
    messages = compacted(messages, 8000);
    CHECK(text_equal(messages.items[messages.count - 1].model, "google/gemini"));
}

TEST(compaction, names_the_instructions_that_do_not_fit) {
    Messages messages = {0};
    say(&messages, ROLE_USER, "Follow a/AGENTS.md.\n\nBE BRIEF")->topic = "a";
    say(&messages, ROLE_USER,
        arena_printf(scratch, "Follow b/AGENTS.md.\n\n%s", repeated("LONG ", 3000)))
        ->topic = "b";
    say(&messages, ROLE_USER, "TASK");
    for (int times = 0; times < 2; times++) {
        messages = compacted(messages, 8000);
        Slice all = check_sound(messages, 8000);
        CHECK_HAS(all, "BE BRIEF");
        CHECK_HAS(all, "Follow b/AGENTS.md. They no longer fit here, so read that file first.TASK");
    }
}

TEST(compaction, believes_a_providers_count_unless_it_is_far_too_low) {
    Messages messages = {0};
    TokenEstimate estimate = {0};
    estimate_add(&estimate, say(&messages, ROLE_USER, repeated("x", 3000)));
    estimate_add(&estimate, &(Message){ROLE_ASSISTANT, .tokens = 12});
    CHECK(estimate_tokens(&estimate) >= 1000);
    estimate_add(&estimate, &(Message){ROLE_ASSISTANT, .tokens = 700});
    CHECK_INT(estimate_tokens(&estimate), 700);
}

static size_t pictures_in(Messages messages) {
    size_t count = 0;
    EACH (message, messages) {
        EACH (block, message->blocks) {
            count += text_equal(block->type, BLOCK_PICTURE);
        }
    }
    return count;
}

TEST(compaction, sheds_the_images_that_were_seen_and_then_the_rest) {
    Messages messages = {0};
    say(&messages, ROLE_USER, "Look");
    for (int i = 0; i < 2; i++) {
        add_round(&messages, "read", "{}", 1, 10);
        *ARRAY_PUSH(scratch, &messages.items[messages.count - 1].blocks) =
            (Block){BLOCK_PICTURE, .media_type = "image/gif"};
    }
    compaction_shed_pictures(messages, false, scratch);
    CHECK_INT(pictures_in(messages), 1);
    CHECK_INT(pictures_in((Messages){&messages.items[messages.count - 1], 1}), 1);
    compaction_shed_pictures(messages, true, scratch);
    CHECK_INT(pictures_in(messages), 0);
}
