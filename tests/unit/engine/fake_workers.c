#include "tests/unit/engine/fake_workers.h"

#include "proto/messages/git_jobs.h"

#include <string.h>

#define TREE "1111111111111111111111111111111111111111"
#define PUSHED "2222222222222222222222222222222222222222"
#define BLOB FAKE_COMMIT "012345678901234567890123"
#define NO_SUCH_SCRIPT 199

#define RESULT(Type, ...) wire_encode_in(scratch, type->result, &(Type){__VA_ARGS__})

static size_t replies_so_far(const World *world, const Envelope *job) {
    size_t count = 0;
    EACH (ended, world->steps) {
        count += text_equal(ended->run, job->run) && ended->step.number < job->step &&
                 text_equal(ended->step.kind, job->kind);
    }
    return count;
}

static Message model_reply(const World *world, const Envelope *job, const ModelRequest *request) {
    static const char *const SCRIPT[][2] = {
        {"bash", "{'command':'make'}"},
        {"task", "{'agent':'explorer','prompt':'Look left'}"},
        {"task", "{'agent':'explorer','prompt':'Look right'}"},
        {"bash", "{'command':'make test'}"},
        {"grep", "{'pattern':'needle'}"},
    };
    size_t turn = request->aside.count ? SIZE_MAX : replies_so_far(world, job);
    bool explores = *request->thread;
    size_t first = explores ? 4 : turn ? 3 : 0;
    size_t count = explores ? turn == 0 : turn == 0 ? 3 : turn == 1;
    Message reply = message_of_text(scratch, ROLE_ASSISTANT, S("Mend the build"));
    for (size_t i = first; i < first + count; i++) {
        *ARRAY_PUSH(scratch, &reply.blocks) = (Block){
            BLOCK_TOOL_CALL, quoted(SCRIPT[i][1]), arena_printf(scratch, "c%zu", i), SCRIPT[i][0]};
    }
    return reply;
}

static Slice result_of(const World *world, const Envelope *job, const JobType *type,
                       const void *request) {
    if (type == &JOB_MODEL_CALL) {
        return RESULT(ModelReply, "test/model", model_reply(world, job, request), STOP_END);
    }
    if (type == &JOB_SANDBOX_START) {
        const StartRequest *start = request;
        const SandboxState *sandbox = &session_of(world)->sandbox;
        bool runs = text_equal(sandbox->state, SANDBOX_RUNNING);
        return RESULT(StartResult, "driver", max_int(start->incarnation + !runs, 1), "local");
    }
    if (type == &JOB_SANDBOX_EXEC) {
        bool seeks_script = strstr(((const ExecRequest *)request)->command, "set -- .outboard/");
        return RESULT(ExecResult, .exit_code = seeks_script ? NO_SUCH_SCRIPT : 0,
                      .ending = ENDING_EXITED);
    }
    return type == &JOB_SANDBOX_TOOL ? RESULT(ToolResult, ((const ToolRequest *)request)->arguments)
           : type == &JOB_SANDBOX_PLACE   ? RESULT(PlaceResult, "driver")
           : type == &JOB_SANDBOX_SAVE    ? RESULT(SaveResult, "local", "files")
           : type == &JOB_SANDBOX_CAPTURE ? RESULT(Changes, TREE, BLOB, BLOB, "a.c | 1 +")
           : type == &JOB_SANDBOX_COMMIT  ? RESULT(CommitResult, PUSHED)
           : type == &JOB_GIT_FETCH       ? RESULT(FetchResult, "main", FAKE_COMMIT, BLOB)
           : type == &JOB_GIT_PUSH        ? RESULT(PushResult, PUSHED)
           : type == &JOB_PULL_REQUEST    ? RESULT(PullRequestResult, "https://forge.test/1", 1)
                                          : S("");
}

Outcome fake_outcome(const World *world, const Envelope *job) {
    const JobType *type = catalog_job(world->catalog, job->kind);
    const void *request = wire_decode(scratch, type->request, job->body, problem);
    CHECK(request);
    return (Outcome){result_of(world, job, type, request)};
}
