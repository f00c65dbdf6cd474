/* The routes that start a run. */
#include "common/base/log.h"
#include "common/base/utf8.h"
#include "common/io/fault.h"
#include "proto/api/tools.h"
#include "proto/messages/sandbox_jobs.h"
#include "proto/session/inputs.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/app/session_fields.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/routes/sessions/pictures.h"

#define FIRST_TITLE_MAX_BYTES 100

bool submit_run(Gateway *gateway, const Creation *creation, const NewRun *run, Error *err) {
    Backlog limits = {gateway->settings->backlog, gateway->settings->user_backlog};
    if (!run_insert(gateway->database, creation, run, limits, err)) {
        return false;
    }
    queue_wake(gateway->queue, run->session);
    return true;
}

bool start_run(Call *call, const Creation *creation, const NewRun *run) {
    FAULT_POINT("before-commit", "request");
    log_scope.run = creation->id;
    return submit_run(call->gateway, creation, run, &call->err);
}

bool accept_run(Call *call, const NewRun *run) {
    Creation creation;
    if (!call_creation(call, "run", &creation) || !start_run(call, &creation, run)) {
        return false;
    }
    http_set_header(call->http, "Location", arena_printf(call->arena, "/v1/runs/%s", creation.id));
    http_respond_json(call->http, 202, json_pack("{ss}", "run_id", creation.id));
    return true;
}

bool call_turn(Call *call, NewRun *out) {
    AgentInput input = {.by = call->caller.user};
    if (!call_text(call, "text", true, PROMPT_MAX_BYTES, &input.text) ||
        !call_model(call, &input.model) || !call_effort(call, input.model, &input.effort) ||
        !call_budget(call, &input.budget) || !call_flag(call, "steer", &input.steers) ||
        !call_callback_url(call, &input.callback_url) || !call_pictures(call, &input.pictures) ||
        !call_redact(call, call->id, &input.text, NULL)) {
        return false;
    }
    Slice title = utf8_head_of_words(slice_first_line(input.text), FIRST_TITLE_MAX_BYTES);
    *out =
        (NewRun){call->id, WORKFLOW_AGENT, wire_encode_in(call->arena, &WIRE_AGENT_INPUT, &input),
                 .title = arena_text(call->arena, title)};
    return true;
}

bool post_message(Call *call) {
    NewRun run;
    return call_turn(call, &run) && accept_run(call, &run);
}

static bool read_command(Call *call, const char **out, Slice *typed) {
    if (!call_string(call, "command", true, COMMAND_MAX_BYTES, out)) {
        return false;
    }
    Slice command = slice_of(*out);
    bool redacted = call_redact(call, call->id, &command, typed);
    *out = command.data;
    return redacted;
}

bool post_exec(Call *call) {
    ExecInput input = {.timeout_s = COMMAND_DEFAULT_TIMEOUT_S};
    return read_command(call, &input.command, &input.typed) &&
           call_int(call, "timeout_s", (Range){1, COMMAND_MAX_TIMEOUT_S}, &input.timeout_s) &&
           accept_run(call, &(NewRun){call->id, WORKFLOW_EXEC,
                                      wire_encode_in(call->arena, &WIRE_EXEC_INPUT, &input)});
}

bool post_process(Call *call) {
    ProcessInput input;
    return read_command(call, &input.command, &input.typed) &&
           accept_run(call, &(NewRun){call->id, WORKFLOW_PROCESS,
                                      wire_encode_in(call->arena, &WIRE_PROCESS_INPUT, &input)});
}

/* Keeps only the tool's own. They are logged, and redacting them would change what is done. */
static bool take_arguments(Call *call, const ToolSpec *tool, const json_t *given, Slice *out) {
    OWNED(Keyring) keyring = session_keyring(call->gateway, call->id, &call->err);
    OWNED(json_t) kept = json_object();
    for (const ToolParam *param = tool->params;
         keyring && param < tool->params + TOOL_PARAMS_MAX && param->name; param++) {
        json_t *value = json_object_get(given, param->name);
        const char *mark = scrub_find(keyring->redactor, json_slice_at(value, ""));
        if (mark) {
            fail(&call->err, ERR_INVALID,
                 "%s holds the value of a secret, %s; use its $NAME, or send a command to /exec",
                 param->name, mark);
            return call_refuse(call, "arguments");
        }
        json_object_set(kept, param->name, value);
    }
    *out = json_dump_in(call->arena, kept);
    return keyring != NULL;
}

bool post_tool(Call *call) {
    ToolInput input;
    if (!call_string(call, "tool", true, ID_MAX_BYTES, &input.tool)) {
        return false;
    }
    const ToolSpec *tool = tool_find((Strings){0}, input.tool, &call->err);
    if (!tool || (tool->outside && !fail(&call->err, ERR_INVALID, "does not run in a sandbox"))) {
        return call_refuse(call, "tool");
    }
    json_t *arguments = json_at(call->body, "arguments");
    if (!json_is_object(arguments)) {
        fail(&call->err, ERR_INVALID, "must be an object");
        return call_refuse(call, "arguments");
    }
    if (!tool_check_arguments(tool, arguments, &call->err)) {
        return call_refuse(call, "arguments");
    }
    if (!take_arguments(call, tool, arguments, &input.arguments)) {
        return false;
    }
    return accept_run(call, &(NewRun){call->id, WORKFLOW_TOOL,
                                      wire_encode_in(call->arena, &WIRE_TOOL_INPUT, &input)});
}

bool post_archive(Call *call) {
    return accept_run(call, &(NewRun){call->id, WORKFLOW_ARCHIVE, .archives = true});
}

bool post_wake(Call *call) {
    return accept_run(call, &(NewRun){call->id, WORKFLOW_WAKE});
}

bool post_hibernate(Call *call) {
    return accept_run(call, &(NewRun){call->id, WORKFLOW_HIBERNATE});
}

bool post_snapshot(Call *call) {
    return accept_run(call, &(NewRun){call->id, WORKFLOW_SNAPSHOT});
}

bool post_rewind(Call *call) {
    StoredSession session;
    StoredSnapshot checkpoint = {0};
    int64_t turn = -1;
    if (!call_int(call, "turn", (Range){0, INT32_MAX}, &turn) ||
        !session_select(call->gateway->database, call->id, call->arena, &session, &call->err)) {
        return false;
    }
    if (turn < 0) {
        fail(&call->err, ERR_INVALID, "is required");
        return call_refuse(call, "turn");
    }
    if (turn && !find_turn(call, turn, &checkpoint)) {
        return false;
    }
    RewindInput input = {turn, checkpoint.state};
    return accept_run(call, &(NewRun){call->id, WORKFLOW_REWIND,
                                      wire_encode_in(call->arena, &WIRE_REWIND_INPUT, &input)});
}
