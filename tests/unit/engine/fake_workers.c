#include "tests/unit/engine/fake_workers.h"

#include "proto/messages/forge_jobs.h"
#include "proto/messages/opening.h"
#include "proto/messages/scheduler_jobs.h"

#include <string.h>

#define TREE "1111111111111111111111111111111111111111"
#define PUSHED "2222222222222222222222222222222222222222"
#define BLOB FAKE_COMMIT "012345678901234567890123"
#define NO_SUCH_SCRIPT 199

#define RESULT(Type, ...) wire_encode_in(scratch, type->result, &(Type){__VA_ARGS__})

FakeProject fake_project;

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

static Slice fetch_result(const World *world, const JobType *type, const FetchRequest *request) {
    bool is_root = text_equal(request->repo, "acme/app");
    return RESULT(FetchResult, "main", FAKE_COMMIT, BLOB, .setup = fake_project.scripts ? TREE : "",
                  .has_start = fake_project.scripts,
                  .branch_commit =
                      *request->branch ? session_root(session_of(world))->remote.pushed_commit : "",
                  .submodules = {&(Submodule){"lib", FAKE_COMMIT, "acme/lib"},
                                 is_root && fake_project.submodule});
}

static int64_t exit_code_of(const ExecRequest *request) {
    if (strstr(request->command, "set -- .outboard/")) {
        return fake_project.scripts ? 0 : NO_SUCH_SCRIPT;
    }
    return text_equal(request->command, FAKE_CHECK) && fake_project.check_fails;
}

static Slice capture_result(const JobType *type, const CaptureRequest *request) {
    const char *bundle = request->with_bundle ? BLOB : "";
    Changes changes = {TREE, BLOB, bundle, "a.c | 1 +"};
    EACH (part, request->checkouts) {
        *ARRAY_PUSH(scratch, &changes.checkouts) =
            (CheckoutChanges){part->path, TREE, true, bundle, "a.c | 1 +"};
    }
    return wire_encode_in(scratch, type->result, &changes);
}

static Slice result_of(const World *world, const Envelope *job, const JobType *type,
                       const void *request) {
    if (type == &JOB_MODEL_CALL) {
        return RESULT(ModelReply, "test/model", model_reply(world, job, request), STOP_END);
    }
    if (type == &JOB_OPENING_RECALL && fake_project.recalled_topic) {
        Message told = message_of_text(scratch, ROLE_SYSTEM, S("As it was"));
        told.topic = fake_project.recalled_topic;
        return RESULT(RecalledOpening, *(const Opening *)request, {&told, 1});
    }
    if (type == &JOB_SANDBOX_START) {
        const StartRequest *start = request;
        const SandboxState *sandbox = &session_of(world)->sandbox;
        bool runs =
            text_equal(sandbox->state, SANDBOX_RUNNING) && text_equal(sandbox->mode, start->mode);
        return RESULT(StartResult, "driver", max_int(start->incarnation + !runs, 1), "local",
                      .read_only = text_equal(start->mode, MODE_READ_ONLY));
    }
    if (type == &JOB_SANDBOX_EXEC) {
        return RESULT(ExecResult, S("PR_CREATED: https://forge.test/acme/app/pull/7"),
                      .exit_code = exit_code_of(request), .ending = ENDING_EXITED);
    }
    const char *template = fake_project.pull_request_template ? "## Why" : "";
    return type == &JOB_SANDBOX_TOOL ? RESULT(ToolResult, ((const ToolRequest *)request)->arguments)
           : type == &JOB_SANDBOX_PLACE ? RESULT(PlaceResult, "driver", "local", fake_project.image)
           : type == &JOB_TEMPLATE_FIND ? RESULT(Template, "snap_1", "base", "base@1")
           : type == &JOB_SANDBOX_SAVE  ? RESULT(SaveResult, "local", "files")
           : type == &JOB_SANDBOX_CAPTURE  ? capture_result(type, request)
           : type == &JOB_SANDBOX_SYNC     ? RESULT(SyncResult, SYNC_UNCHANGED)
           : type == &JOB_SANDBOX_COMMIT   ? RESULT(CommitResult, PUSHED)
           : type == &JOB_GIT_FETCH        ? fetch_result(world, type, request)
           : type == &JOB_GIT_PROPOSE      ? RESULT(Proposal, PUSHED, FAKE_COMMIT, BLOB)
           : type == &JOB_GIT_PUSH         ? RESULT(PushResult, PUSHED)
           : type == &JOB_FORGE_PERMISSION ? RESULT(PermissionResult, PERMISSION_WRITE)
           : type == &JOB_FORGE_TEMPLATE   ? RESULT(ForgeText, template)
           : type == &JOB_PULL_REQUEST     ? RESULT(PullRequestResult, "https://forge.test/1", 1)
                                           : S("");
}

Outcome fake_outcome(const World *world, const Envelope *job) {
    const JobType *type = catalog_job(world->catalog, job->kind);
    const void *request = wire_decode(scratch, type->request, job->body, problem);
    CHECK(request);
    return (Outcome){result_of(world, job, type, request)};
}
