#include "services/scheduler/workflows/publish/verdict.h"

#include "common/base/utf8.h"
#include "services/scheduler/agent/context/prompts.h"
#include "services/scheduler/workflows/sandbox/network.h"
#include "services/scheduler/workflows/sandbox/workspace.h"

#include <inttypes.h>

#define UNDO_TIMEOUT_S 60
#define OUTPUT_KEPT_BYTES (4 * KIB) /* of each stream */

static const WireField FIELDS[] = {
    FIELD("command", Verdict, command),     FIELD("tree", Verdict, tree),
    FIELD("reached", Verdict, reached),     FIELD("passed", Verdict, passed),
    FIELD("ending", Verdict, ending),       FIELD("exit_code", Verdict, exit_code),
    FIELD("output", Verdict, output),       FIELD("undone", Verdict, undone),
    FIELD("undo_owed", Verdict, undo_owed),
};
const WireType WIRE_VERDICT = WIRE_TYPE(Verdict, FIELDS);

bool verdict_is_owed(const Flow *flow, Verdict *verdict, const Changes *changes) {
    const char *command = flow->session->check.command;
    if (verdict->undo_owed) {
        return true;
    }
    if (!*command || !*changes->patch ||
        (verdict->reached && text_equal(verdict->tree, changes->tree))) {
        return false;
    }
    if (text_equal(session_root(flow->session)->checked_tree, changes->tree)) {
        *verdict = (Verdict){command, changes->tree, true, true, ENDING_EXITED, .output = ""};
        return false;
    }
    return true;
}

/* The next capture would take whatever the check built or rewrote for the agent's work. */
static void run_and_undo(Flow *flow, const Verdict *verdict, ExecRequest request) {
    request.undo_id = arena_printf(flow->arena, "%s.%s", flow->run_id, verdict->tree);
    EACH (checkout, flow->session->checkouts) {
        if (checkout->present && !flow->session->policy.read_only) {
            Part part = workspace_part(flow, checkout);
            *ARRAY_PUSH(flow->arena, &request.undoes) = part;
        }
    }
    workspace_step(flow, &JOB_SANDBOX_EXEC, &request, true);
}

void verdict_seek(Flow *flow, Verdict *verdict, const Changes *changes) {
    const Check *check = &flow->session->check;
    if (verdict->undo_owed) {
        run_and_undo(flow, verdict, (ExecRequest){workspace_target(flow), ":", UNDO_TIMEOUT_S});
        return;
    }
    *verdict = (Verdict){check->command, changes->tree};
    flow_event(flow, "check.started",
               json_pack("{ss ss}", "command", check->command, "tree", changes->tree));
    flow->session->exposed |= check->typed.len > 0;
    run_and_undo(
        flow, verdict,
        (ExecRequest){workspace_target(flow), check->command, check->timeout_s, check->typed});
}

bool verdict_take(Flow *flow, Verdict *verdict, const Input *input) {
    bool interrupted = input->failure && text_equal(input->failure->code, ERR_INTERRUPTED);
    if (input->job != &JOB_SANDBOX_EXEC || (input->failure && !interrupted)) {
        return false;
    }
    const ExecResult *result =
        interrupted ? &(ExecResult){.exit_code = -1, ERR_INTERRUPTED} : input->value;
    verdict->undone = arena_text(flow->arena, result->undone);
    if (verdict->undo_owed) {
        verdict->undo_owed = false;
        return true;
    }
    verdict->undo_owed = interrupted;
    SCOPED(Buf) output = {0};
    EACH (stream, SLICES(slice_trim(result->out), slice_trim(result->err))) {
        buf_add_text(&output, output.len && stream->len ? "\n" : "");
        utf8_printable(&output, utf8_tail(*stream, OUTPUT_KEPT_BYTES));
    }
    network_note_refused(flow, result->refused);
    verdict->reached = true;
    verdict->passed = text_equal(result->ending, ENDING_EXITED) && result->exit_code == 0 &&
                      text_empty(result->limit);
    verdict->ending = result->ending;
    verdict->exit_code = result->exit_code;
    verdict->output = arena_text(flow->arena, buf_slice(&output));
    /* The session may have been given another check while this one ran. */
    bool stands = verdict->passed && text_equal(verdict->command, flow->session->check.command);
    session_root(flow->session)->checked_tree = stands ? verdict->tree : "";
    flow_event(flow, "check.finished", verdict_json(verdict));
    return true;
}

bool verdict_failed(const Verdict *verdict) {
    return verdict->reached && !verdict->passed;
}

json_t *verdict_json(const Verdict *verdict) {
    if (!verdict->reached) {
        return json_null();
    }
    JsonMember members[] = {
        {"command", json_string(verdict->command)},      {"tree", json_string(verdict->tree)},
        {"passed", json_boolean(verdict->passed)},       {"ending", json_string(verdict->ending)},
        {"exit_code", json_integer(verdict->exit_code)}, {"output", json_string(verdict->output)},
        {"undone", json_text_or_null(verdict->undone)},
    };
    return JSON_FROM(members);
}

static const char *how_it_failed(Arena *arena, const Verdict *verdict) {
    if (text_equal(verdict->ending, ENDING_EXITED)) {
        return arena_printf(arena, "exit code %" PRId64, verdict->exit_code);
    }
    return text_equal(verdict->ending, ENDING_TIMED_OUT) ? "it timed out" : "it was interrupted";
}

const char *verdict_markdown(Arena *arena, const Verdict *verdict, const char *commit) {
    if (!verdict->reached) {
        return "";
    }
    const char *command = as_code_block(arena, verdict->command);
    return verdict->passed
               ? arena_printf(arena, "**Check passed** on %s. Outboard ran:\n\n%s", commit, command)
               : arena_printf(
                     arena,
                     "**Check failed** on %s (%s). Outboard ran:\n\n%s\nIts output ends:\n\n%s",
                     commit, how_it_failed(arena, verdict), command,
                     as_code_block(arena, verdict->output));
}

const char *verdict_for_agent(Arena *arena, const Verdict *verdict) {
    const char *undone =
        text_empty(verdict->undone)
            ? ""
            : arena_printf(arena,
                           "\n\nThe check's own changes to these files have been undone; `git show "
                           "%s` has them:\n%s",
                           UNDONE_REF, verdict->undone);
    return arena_printf(arena,
                        "Your changes were checked with `%s`, which failed (%s). Mend the cause "
                        "without weakening the check, and then report on the whole task again. "
                        "Its output ends:\n%s%s",
                        verdict->command, how_it_failed(arena, verdict), verdict->output, undone);
}
