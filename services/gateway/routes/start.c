/* The routes that start a run. */
#include "common/base/utf8.h"
#include "common/io/fault.h"
#include "proto/sandbox_jobs.h"
#include "services/gateway/routes/routes.h"

#define FIRST_TITLE_MAX_BYTES 100

bool start_run(Call *call, const Creation *creation, const NewRun *run) {
    FAULT_POINT("before-commit", "request");
    if (!run_insert(call->gateway->database, creation, run, &call->err)) {
        return false;
    }
    queue_wake(call->gateway->queue, run->session);
    return true;
}

static bool accept_run(Call *call, const NewRun *run) {
    Creation creation;
    if (!call_creation(call, "run", &creation) || !start_run(call, &creation, run)) {
        return false;
    }
    http_set_header(call->http, "Location", arena_printf(call->arena, "/v1/runs/%s", creation.id));
    http_respond_json(call->http, 202, json_pack("{ss}", "run_id", creation.id));
    return true;
}

bool post_message(Call *call) {
    AgentInput input;
    if (!call_text(call, "text", true, PROMPT_MAX_BYTES, &input.text)) {
        return false;
    }
    Slice title = utf8_head(slice_first_line(input.text), FIRST_TITLE_MAX_BYTES);
    return accept_run(call, &(NewRun){call->id, WORKFLOW_AGENT,
                                      wire_encode_in(call->arena, &WIRE_AGENT_INPUT, &input),
                                      .title = arena_text(call->arena, title)});
}

bool post_exec(Call *call) {
    ExecInput input = {.timeout_s = COMMAND_DEFAULT_TIMEOUT_S};
    return call_string(call, "command", true, COMMAND_MAX_BYTES, &input.command) &&
           call_int(call, "timeout_s", (Range){1, COMMAND_MAX_TIMEOUT_S}, &input.timeout_s) &&
           accept_run(call, &(NewRun){call->id, WORKFLOW_EXEC,
                                      wire_encode_in(call->arena, &WIRE_EXEC_INPUT, &input)});
}

bool post_archive(Call *call) {
    return accept_run(call, &(NewRun){call->id, WORKFLOW_ARCHIVE, .archives = true});
}
