/* The comment that tells how a task from a forge is going. */
#include "common/base/clock.h"
#include "proto/messages/forge_runs.h"
#include "tests/unit/engine/workers.h"

#define RUN "run_a"
#define COMMENT_ID 9000

/* The comment that the last transition sent, among whatever else. */
static Dispatch sent_comment(const World *world, const char *text, int64_t id) {
    const Dispatch *found = NULL;
    EACH (sent, world->last.dispatches) {
        found = text_equal(sent->job.kind, JOB_FORGE_COMMENT.kind) ? sent : found;
    }
    CHECK(found);
    const Comment *comment = wire_decode(scratch, &WIRE_COMMENT, found->job.body, problem);
    CHECK_TEXT(comment->text, text);
    CHECK_TEXT(comment->mark, RUN);
    CHECK_INT(comment->id, id);
    return *found;
}

TEST(forge_task, one_comment_is_edited_each_minute_and_at_the_end) {
    World *world = world_new(&CATALOG);
    world_start(world, RUN, &FORGE_TASK_WORKFLOW,
                &(ForgeTask){{SOURCE_GITHUB, "acme/app", 4}, .prompt = S("Go")});
    Dispatch placing = world->last.dispatches.items[1];
    world_answer(world, sent_comment(world, "Working on it.", 0), &(CommentResult){COMMENT_ID});
    world_wait(world, MINUTE_MS - 1);
    CHECK_TEXT(last_jobs(world), "");

    /* An edit that is refused does not end the others. */
    world_wait(world, 1);
    world_fail(world, sent_comment(world, "Working on it. So far: 1 min, 0 steps.", COMMENT_ID),
               (Failure){"repo_forbidden", "locked"});
    world_wait(world, MINUTE_MS);
    world_answer(world, sent_comment(world, "Working on it. So far: 2 min, 0 steps.", COMMENT_ID),
                 &(CommentResult){COMMENT_ID});

    world_fail(world, placing, (Failure){"no_room", "/a/path/of/the/operator"});
    world_answer(world, sent_comment(world, "Failed: `no_room`.", COMMENT_ID),
                 &(CommentResult){COMMENT_ID});
    world_wait(world, MINUTE_MS);
    CHECK_TEXT(last_jobs(world), "");
}

TEST(forge_task, a_source_without_a_reply_is_not_answered_on_a_forge) {
    World *world = world_new(&CATALOG);
    world_start(world, RUN, &FORGE_TASK_WORKFLOW,
                &(ForgeTask){{"chat", "team/general", .key = "17.1"}, .prompt = S("Go")});
    CHECK_INT(world->last.dispatches.count, 1);
    Dispatch placing = world->last.dispatches.items[0];
    CHECK(!text_equal(placing.job.kind, JOB_FORGE_COMMENT.kind));
    world_wait(world, MINUTE_MS);
    CHECK_TEXT(last_jobs(world), "");
    world_fail(world, placing, (Failure){"no_room", "full"});
    CHECK_TEXT(last_jobs(world), "");
}
