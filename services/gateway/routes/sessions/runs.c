/* The routes that start runs other than turns, and that look at a run, answer it or stop it. */
#include "services/gateway/app/runs.h"
#include "proto/session/question.h"
#include "services/gateway/app/answers.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/app/sessions.h"
#include "services/gateway/auth/revoker.h"
#include "services/gateway/routes/handlers.h"

#define WAIT_MAX_S 3600

static json_t *error_json(const char *code, const char *message) {
    return *code ? json_pack("{ss ss}", "code", code, "message", message) : json_null();
}

static json_t *step_json(const StoredStep *step) {
    JsonMember members[] = {
        {"run_id", json_string(step->run)},
        {"number", json_integer(step->number)},
        {"kind", json_string(step->kind)},
        {"status", json_string(step->status)},
        {"attempts", json_integer(step->attempts)},
        {"worker", json_text_or_null(step->worker)},
        {"error", error_json(step->error_code, step->error_message)},
        {"created_at", json_time(step->created_ms)},
        {"started_at", json_time(step->started_ms)},
        {"finished_at", json_time(step->finished_ms)},
    };
    return JSON_FROM(members);
}

static json_t *run_json(const StoredRun *run) {
    JsonMember members[] = {
        {"id", json_string(run->id)},
        {"session_id", json_string(run->session)},
        {"kind", json_string(run->workflow)},
        {"by", json_text_or_null(run->user)},
        {"status", json_string(run->status)},
        {"error", error_json(run->error_code, run->error_message)},
        {"created_at", json_time(run->created_ms)},
        {"started_at", json_time(run->started_ms)},
        {"finished_at", json_time(run->finished_ms)},
    };
    return JSON_FROM(members);
}

static json_t *stored_json(Slice text) {
    json_t *value = text.len ? json_parse(text, IGNORE_ERROR) : NULL;
    return value ? value : json_null();
}

bool get_run(Call *call) {
    int64_t wait_s = 0;
    StoredRun run;
    Deadline trusted = deadline_in(REVOKER_ROUND_MS);
    if (!query_int(call, "wait", (Range){0, WAIT_MAX_S}, &wait_s) ||
        !run_await(call->ctx, call->id, deadline_in(wait_s * SECOND_MS), &run)) {
        return false;
    }
    if (deadline_left_ms(trusted) == 0 &&
        !(access_renew(call->ctx) && access_session_by(call->ctx, BY_RUN, call->id, MAY_VIEW))) {
        return false;
    }
    json_t *body = run_json(&run);
    json_object_set_new(body, "result", stored_json(run.result));
    json_object_set_new(body, "waiting_on", stored_json(run.waiting_on));
    OWNED(Keyring) keyring = history_keyring(call->ctx, run.session);
    return respond_json(call, 200, redact_json(call->ctx, keyring, body));
}

bool get_runs(Call *call) {
    ListPage page = {.cursor = INT64_MAX};
    StoredRuns runs = {0};
    if (!query_page(call, &page) || !session_load(call->ctx, call->id, &(StoredSession){0}) ||
        !runs_select(call->db, call->id, page.cursor, page.limit + 1, &runs)) {
        return false;
    }
    size_t shown = min_size(runs.count, (size_t)page.limit);
    json_t *items = json_array();
    for (size_t i = 0; i < shown; i++) {
        json_array_append_new(items, run_json(&runs.items[i]));
    }
    page.next_cursor = shown < runs.count ? runs.items[shown - 1].number : 0;
    return respond_page(call, "runs", items, &page);
}

bool get_steps(Call *call) {
    ListPage page = {.cursor = 0}; /* The cursor counts the steps before. */
    StoredSteps steps = {0};
    if (!query_page(call, &page) ||
        !steps_select(call->db, call->id, page.cursor, page.limit + 1, &steps)) {
        return false;
    }
    size_t shown = min_size(steps.count, (size_t)page.limit);
    json_t *items = json_array();
    for (size_t i = 0; i < shown; i++) {
        json_array_append_new(items, step_json(&steps.items[i]));
    }
    page.next_cursor = shown < steps.count ? page.cursor + page.limit : 0;
    return respond_page(call, "steps", items, &page);
}

bool post_cancel(Call *call) {
    return run_stop(call->ctx, call->id) &&
           respond_json(call, 202, json_pack("{ss}", "run_id", call->id));
}

bool post_answer(Call *call) {
    bool approves = false;
    AnswerRequest answer = {.approves = field_at(call->body, "approve") ? &approves : NULL};
    Creation creation;
    return field_string(call->body, "id", false, ID_MAX_BYTES, &answer.question) &&
           field_flag(call->body, "approve", &approves) &&
           field_text(call->body, "text", false, ANSWER_MAX_BYTES, &answer.text) &&
           field_choice(call->body, "scope",
                        ALLOW_FOR_SESSION " " ALLOW_FOR_REPOSITORY " " ALLOW_FOR_EVERYBODY,
                        &answer.scope) &&
           call_creation(call, "ans", &creation) &&
           run_answer(call->ctx, &creation, call->id, &answer) &&
           respond_json(call, 202, json_pack("{ss}", "run_id", call->id));
}

bool post_exec(Call *call) {
    ExecInput input = {.timeout_s = COMMAND_DEFAULT_TIMEOUT_S};
    Creation run;
    return field_string(call->body, "command", true, COMMAND_MAX_BYTES, &input.command) &&
           field_int(call->body, "timeout_s", (Range){1, COMMAND_MAX_TIMEOUT_S},
                     &input.timeout_s) &&
           call_creation(call, "run", &run) &&
           session_start_command(call->ctx, &run, call->id, input) &&
           respond_accepted(call, run.id, NULL);
}

bool post_process(Call *call) {
    const char *command = NULL;
    Creation run;
    return field_string(call->body, "command", true, COMMAND_MAX_BYTES, &command) &&
           call_creation(call, "run", &run) &&
           session_start_process(call->ctx, &run, call->id, command) &&
           respond_accepted(call, run.id, NULL);
}

bool post_tool(Call *call) {
    const char *tool = NULL;
    Creation run;
    return field_string(call->body, "tool", true, ID_MAX_BYTES, &tool) &&
           call_creation(call, "run", &run) &&
           session_start_tool(call->ctx, &run, call->id, tool, field_at(call->body, "arguments")) &&
           respond_accepted(call, run.id, NULL);
}

bool post_rewind(Call *call) {
    int64_t turn = 0;
    Creation run;
    if (!field_at(call->body, "turn")) {
        return refuse(call->ctx, "turn", "is required");
    }
    return field_int(call->body, "turn", (Range){0, INT32_MAX}, &turn) &&
           call_creation(call, "run", &run) && session_rewind(call->ctx, &run, call->id, turn) &&
           respond_accepted(call, run.id, NULL);
}

static bool accept_run(Call *call, const NewRun *run) {
    Creation creation;
    return call_creation(call, "run", &creation) && run_start(call->ctx, &creation, run) &&
           respond_accepted(call, creation.id, NULL);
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
