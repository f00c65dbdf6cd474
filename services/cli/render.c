#include "services/cli/render.h"

#include "proto/api/patch.h"
#include "proto/api/tools.h"
#include "proto/messages/model_jobs.h"
#include "proto/session/network.h"
#include "proto/session/question.h"
#include "services/cli/terminal.h"

#define SUBJECT_MAX_BYTES 300
/* This limits a command's live output. The model gets more, and so does the log. */
#define LIVE_OUTPUT_MAX_BYTES (8 * KIB)
#define MISSED_OUTPUT_MAX_BYTES (2 * KIB)

void renderer_free(Renderer *renderer) {
    buf_free(&renderer->streamed);
    json_decref(renderer->held);
}

/* After a gap nothing more is streamed, and the rest comes with the whole message. */
static void on_text_delta(Renderer *renderer, const json_t *data) {
    bool follows =
        !json_at(data, "offset") || json_int_at(data, "offset") == (int64_t)renderer->streamed.len;
    if (follows && text_equal(json_text_at(data, "part"), "text")) {
        if (!renderer->replying) {
            end_line();
        }
        renderer->replying = true;
        show(PLAIN, json_slice_at(data, "text"));
        buf_add(&renderer->streamed, json_slice_at(data, "text"));
    }
}

static void on_message(Renderer *renderer, const json_t *data) {
    Slice text = json_slice_at(data, "text");
    /* If it is not what was streamed, the whole is shown again. */
    if (!slice_take_prefix(&text, buf_slice(&renderer->streamed)) || !renderer->replying) {
        end_line();
    }
    show(PLAIN, text);
    end_line();
    buf_clear(&renderer->streamed);
}

const char *render_call_title(const json_t *data, Arena *arena) {
    Slice subject = S("");
    EACH (name,
          STRINGS("arguments.action", "arguments.path", "arguments.pattern", "arguments.command",
                  "arguments.prompt", "arguments.url", "arguments.name")) {
        subject = json_at(data, *name) ? json_slice_at(data, *name) : subject;
    }
    if (slice_is(json_slice_at(data, "tool"), PATCH_TOOL)) {
        subject = patch_paths(json_slice_at(data, "arguments." PATCH_ARGUMENT), arena);
    }
    if (slice_starts_with(json_slice_at(data, "tool"), S(FORGE_TOOL_PREFIX))) {
        int64_t number = json_int_at(data, "arguments.number");
        EACH (name, STRINGS("arguments.title", "arguments.query")) {
            subject = json_at(data, *name) ? json_slice_at(data, *name) : subject;
        }
        subject = number ? slice_of(arena_printf(arena, "#%lld", (long long)number)) : subject;
    }
    Slice shown = utf8_head(slice_first_line(subject), SUBJECT_MAX_BYTES);
    return arena_printf(arena, "%s%s%.*s%s", json_text_at(data, "tool"), shown.len ? " " : "",
                        SLICE_ARG(shown), shown.len < slice_trim(subject).len ? " …" : "");
}

static void show_call(const json_t *data, bool nested) {
    SCOPED(Arena) arena = {0};
    show_line(nested ? FAINT : BOLD, "%s▸ %s", nested ? "  " : "", render_call_title(data, &arena));
}

static void on_tool_started(Renderer *renderer, const json_t *data) {
    show_call(data, false);
}

static void on_todos(Renderer *renderer, const json_t *data) {
    JSON_EACH (todo, json_at(data, "todos")) {
        const char *status = json_text_at(todo, "status");
        bool done = text_equal(status, "completed");
        show_line(done ? FAINT : PLAIN, "  [%c] %s",
                  done                            ? 'x'
                  : text_equal(status, "pending") ? ' '
                                                  : '>',
                  json_text_at(todo, "content"));
    }
}

static void on_compaction(Renderer *renderer, const json_t *data) {
    show_line(FAINT, "Shortened the conversation from about %d tokens to %d",
              (int)json_int_at(data, "tokens_before"), (int)json_int_at(data, "tokens_after"));
}

static void on_check(Renderer *renderer, const json_t *data) {
    bool passed = json_is_true(json_at(data, "passed"));
    show_line(passed ? GOOD : BAD, "Check %s: %s", passed ? "passed" : "failed",
              json_text_at(data, "command"));
    EACH_PART (path, json_slice_at(data, "undone"), '\n') {
        show_line(FAINT, "Undid the check's change to %.*s", SLICE_ARG(path));
    }
}

static void on_side(Renderer *renderer, const json_t *data) {
    show_line(FAINT, "%s (to watch: outboard attach %s)", json_text_at(data, "title"),
              json_text_at(data, "session_id"));
}

static void on_evidence(Renderer *renderer, const json_t *data) {
    const json_t *fails = json_at(data, "tests_fail_without_change");
    if (json_is_true(fails)) {
        show_line(GOOD, "The changed tests fail without the change");
    } else if (fails) {
        show_line(BAD, "The changed tests pass without the change, so they show nothing about it");
    }
    JSON_EACH (note, json_at(data, "notes")) {
        show_line(PLAIN, "  %s", json_text_at(note, ""));
    }
}

static void on_review(Renderer *renderer, const json_t *data) {
    const json_t *findings = json_at(data, "findings");
    if (!json_is_true(json_at(data, "given"))) {
        show_line(BAD, "No review was made, because %s", json_text_at(data, "fault"));
    } else if (json_array_size(findings) == 0) {
        show_line(GOOD, "The review found nothing");
    }
    JSON_EACH (finding, findings) {
        show_line(BAD, "Review of %s:%d", json_text_at(finding, "path"),
                  (int)json_int_at(finding, "line"));
        show_line(PLAIN, "%s", json_text_at(finding, "text"));
    }
}

void render_attempt(const json_t *attempt) {
    const char *model = json_text_at(attempt, "model");
    const json_t *passed = json_at(attempt, "check_passed");
    const char *failure = json_text_at(attempt, "error.message");
    const char *ending = *failure                ? failure
                         : json_is_true(passed)  ? "the check passed"
                         : json_is_false(passed) ? "the check failed"
                                                 : "finished";
    show_line(*failure || json_is_false(passed) ? BAD : GOOD, "Attempt %d%s%s: %s",
              (int)json_int_at(attempt, "number"), *model ? ", by " : "", model, ending);
    EACH_PART (line, json_slice_at(attempt, "summary"), '\n') {
        show_line(FAINT, "  %.*s", SLICE_ARG(line));
    }
}

static void on_attempt(Renderer *renderer, const json_t *data) {
    render_attempt(data);
}

static void on_pick(Renderer *renderer, const json_t *data) {
    show_line(BOLD, "Picked attempt %d. %s", (int)json_int_at(data, "number"),
              json_text_at(data, "reason"));
    show_line(PLAIN, "%s", json_text_at(data, "text"));
    show_line(FAINT, "To compare them: outboard attempts");
}

static void on_tool_output(Renderer *renderer, const json_t *data) {
    size_t room = LIVE_OUTPUT_MAX_BYTES - min_size(renderer->streamed.len, LIVE_OUTPUT_MAX_BYTES);
    Slice text = utf8_head(json_slice_at(data, "text"), room);
    show(FAINT, text);
    buf_add(&renderer->streamed, text);
}

static void on_tool_finished(Renderer *renderer, const json_t *data) {
    bool failed = json_is_true(json_at(data, "is_error"));
    Slice output = json_slice_at(data, "output");
    if (failed || text_equal(json_text_at(data, "tool"), "bash")) {
        bool continues = slice_take_prefix(&output, buf_slice(&renderer->streamed));
        Slice rest = utf8_tail(output, MISSED_OUTPUT_MAX_BYTES);
        if (!continues || rest.len < output.len) {
            show_line(FAINT, "…");
        }
        show(FAINT, rest);
        end_line();
    }
    buf_clear(&renderer->streamed);
}

static void on_retry(Renderer *renderer, const json_t *data) {
    const char *cause = json_text_at(data, "error.message");
    int64_t patience_s = json_int_at(data, "patience_ms") / 1000;
    if (patience_s) {
        bool brief = patience_s < 120;
        show_line(BAD, "%s; waiting up to %d %s for that to pass", cause,
                  (int)(brief ? patience_s : patience_s / 60), brief ? "s" : "min");
    } else {
        show_line(BAD, "%s; trying again in %.1f s", cause,
                  (double)json_int_at(data, "delay_ms") / 1000);
    }
    buf_clear(&renderer->streamed);
}

static void on_checkout(Renderer *renderer, const json_t *data) {
    show_line(FAINT, "%s at %s (%.8s), on %s", json_text_at(data, "repo"),
              json_text_at(data, "base"), json_text_at(data, "commit"),
              json_text_at(data, "branch"));
}

static void on_exec_output(Renderer *renderer, const json_t *data) {
    show(FAINT, json_slice_at(data, "text"));
}

static void on_setup_plan(Renderer *renderer, const json_t *data) {
    const json_t *unused = json_at(data, "unused");
    show_line(FAINT, "The set-up comes from %s.", json_text_at(data, "source"));
    for (size_t i = 0; i < json_array_size(unused); i++) {
        show_line(FAINT, "%s", json_string_value(json_array_get(unused, i)));
    }
}

static void on_script(Renderer *renderer, const json_t *data) {
    const char *failure = json_text_at(data, "failure");
    if (*failure) {
        show_line(BAD, "%.*s", SLICE_ARG(slice_first_line(slice_of(failure))));
    } else {
        show_line(FAINT, "Ran %s", json_text_at(data, "script"));
    }
}

static void on_rollback(Renderer *renderer, const json_t *data) {
    show_line(BAD, "%s", json_text_at(data, "message"));
}

static void on_changes(Renderer *renderer, const json_t *data) {
    Slice summary = json_slice_at(data, "summary");
    slice_take_suffix(&summary, S("\n"));
    show_line(PLAIN, "\n%.*s", SLICE_ARG(summary.len ? summary : S("No files changed.")));
}

static void on_commit(Renderer *renderer, const json_t *data) {
    show_line(GOOD, "Committed: %.*s", SLICE_ARG(slice_first_line(json_slice_at(data, "message"))));
}

static void on_switch(Renderer *renderer, const json_t *data) {
    show_line(FAINT, "Switched to %s, on %s", json_text_at(data, "branch"),
              json_text_at(data, "base"));
}

static void on_push(Renderer *renderer, const json_t *data) {
    show_line(GOOD, "Pushed %s to %s", json_text_at(data, "branch"), json_text_at(data, "repo"));
}

static void on_pull_request(Renderer *renderer, const json_t *data) {
    show_line(GOOD, "Pull request: %s", json_text_at(data, "url"));
}

static void on_answer(Renderer *renderer, const json_t *data) {
    const json_t *approved = json_at(data, "approved");
    const char *text = json_text_at(data, "text");
    show_line(FAINT, "%s%s%s",
              json_is_true(approved)    ? "Approved"
              : json_is_false(approved) ? "Rejected"
                                        : "Answered",
              *text ? ": " : "", text);
}

/* Spells out the invisible and direction-changing characters that lie from U+2000 to U+206F. */
static void show_exactly(Slice text) {
    SCOPED(Buf) exact = {0};
    while (text.len) {
        const unsigned char *bytes = (const unsigned char *)text.data;
        int code = text.len >= 3 && bytes[0] == 0xE2
                       ? 0x2000 | (bytes[1] & 0x3F) << 6 | (bytes[2] & 0x3F)
                       : 0;
        bool hidden = (code >= 0x200B && code <= 0x200F) || (code >= 0x2028 && code <= 0x202E) ||
                      (code >= 0x2060 && code <= 0x206F);
        if (hidden) {
            buf_printf(&exact, "\\u%04X", (unsigned)code);
        } else {
            buf_add(&exact, slice_head(text, 1));
        }
        text = slice_skip(text, hidden ? 3 : 1);
    }
    show(PLAIN, buf_slice(&exact));
}

/* In full, since a person is about to vouch for it. */
void render_subject(const json_t *question) {
    SCOPED(Arena) arena = {0};
    const char *kind = json_text_at(question, "kind");
    if (text_equal(kind, "push_approval")) {
        show_line(BOLD, "May %s be pushed to %s in %s?", json_text_at(question, "commit"),
                  json_text_at(question, "branch"), json_text_at(question, "repo"));
        show(PLAIN, json_slice_at(question, "summary"));
    } else if (text_equal(kind, NETWORK_APPROVAL)) {
        show_line(BOLD, "May the sandbox connect to these hosts? It could send them any file.");
        JSON_EACH (item, json_at(question, "hosts")) {
            show_line(PLAIN, "  - %s", json_text_at(item, ""));
        }
        show_line(PLAIN, "The agent says: %s", json_text_at(question, "reason"));
    } else if (text_equal(kind, PLAN_APPROVAL)) {
        show_line(BOLD, "May the agent carry out this plan?");
        show_exactly(json_slice_at(question, "plan"));
    } else if (text_equal(kind, "tool_approval")) {
        show_line(BOLD, "May the agent call %s?", json_text_at(question, "tool"));
        show_exactly(json_dump_in(&arena, json_at(question, "arguments")));
    } else {
        show_line(BOLD, "%s", json_text_at(question, "question"));
        JSON_EACH (each, json_at(question, "options")) {
            show_line(PLAIN, "  - %s", json_text_at(each, ""));
        }
    }
}

void render_question(const json_t *question) {
    render_subject(question);
    show_line(BOLD, "To answer: outboard answer %s %s %s", json_text_at(question, "run_id"),
              json_text_at(question, "id"),
              text_equal(json_text_at(question, "expects"), "approve") ? "yes|no" : "TEXT");
    if (text_equal(json_text_at(question, "kind"), NETWORK_APPROVAL)) {
        show_line(FAINT, "A yes is for this session. An admin can add %s--for everybody.",
                  json_array_size(json_at(question, "repos")) ? "--for repository or " : "");
    } else if (json_at(question, "plan")) {
        show_line(FAINT, "A no with a remark asks for a new plan. `outboard approve --edit` lets "
                         "you change it.");
    }
}

static void on_skill_skipped(Renderer *renderer, const json_t *data) {
    show_line(BAD, "Skipped the skill %s: %s", json_text_at(data, "path"),
              json_text_at(data, "reason"));
}

static void on_memory_proposed(Renderer *renderer, const json_t *data) {
    show_line(PLAIN, "Proposed a note for later sessions: %s", json_text_at(data, "text"));
    show_line(FAINT, "To keep it, run: outboard memory accept %s", json_text_at(data, "id"));
}

static void on_mcp_skipped(Renderer *renderer, const json_t *data) {
    const char *tool = json_text_at(data, "tool");
    const char *server = json_text_at(data, "server");
    show_line(BAD, "Skipped %s%s%s%s: %s", tool, *tool ? " of " : "",
              *server ? "the MCP server " : "MCP servers", server, json_text_at(data, "reason"));
}

static void on_pictures_unseen(Renderer *renderer, const json_t *data) {
    show_line(BAD, "%s was not shown the images: %s", json_text_at(data, "model"),
              json_text_at(data, "reason"));
}

static void on_sync(Renderer *renderer, const json_t *data) {
    show_line(FAINT, "Merged %s of %s (%.8s)", json_text_at(data, "branch"),
              json_text_at(data, "repo"), json_text_at(data, "commit"));
    if (*json_text_at(data, "saved_to")) {
        show_line(BAD, "The work that conflicted is on %s", json_text_at(data, "saved_to"));
    }
    EACH_PART (path, json_slice_at(data, "conflicts"), '\n') {
        show_line(BAD, "There is a conflict in %.*s", SLICE_ARG(path));
    }
}

static void on_not_synced(Renderer *renderer, const json_t *data) {
    show_line(BAD, "The remote's news could not be fetched: %s", json_text_at(data, "reason"));
}

static void on_submodule_skipped(Renderer *renderer, const json_t *data) {
    show_line(BAD, "Skipped the submodule %s: %s", json_text_at(data, "path"),
              json_text_at(data, "reason"));
}

void render_json(const json_t *value) {
    OWNED(char) line = json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII);
    show_line(PLAIN, "%s", line);
}

static void on_question(Renderer *renderer, const json_t *data) {
    render_question(data);
}

static void render_now(Renderer *renderer, const char *type, const json_t *data) {
    static const struct {
        const char *type;
        void (*render)(Renderer *renderer, const json_t *data);
    } RENDERERS[] = {
        {"message.delta", on_text_delta},
        {"message.assistant", on_message},
        {"tool.started", on_tool_started},
        {"tool.output", on_tool_output},
        {"tool.finished", on_tool_finished},
        {"question.asked", on_question},
        {"question.answered", on_answer},
        {"todos.updated", on_todos},
        {"skill.skipped", on_skill_skipped},
        {"model.images_unseen", on_pictures_unseen},
        {"memory.proposed", on_memory_proposed},
        {"mcp.skipped", on_mcp_skipped},
        {"context.compacted", on_compaction},
        {"check.finished", on_check},
        {"side.started", on_side},
        {"evidence.gathered", on_evidence},
        {"review.finished", on_review},
        {"attempt.finished", on_attempt},
        {"attempt.picked", on_pick},
        {"step.retrying", on_retry},
        {"repo.checked_out", on_checkout},
        {"repo.synced", on_sync},
        {"repo.not_synced", on_not_synced},
        {"submodule.skipped", on_submodule_skipped},
        {"exec.output", on_exec_output},
        {"setup.planned", on_setup_plan},
        {"script.finished", on_script},
        {"sandbox.rolled_back", on_rollback},
        {"changes.captured", on_changes},
        {"commit.created", on_commit},
        {"branch.switched", on_switch},
        {"branch.pushed", on_push},
        {"pull_request.opened", on_pull_request},
        {"pull_request.updated", on_pull_request},
    };
    for (size_t i = 0; i < COUNT_OF(RENDERERS); i++) {
        if (text_equal(RENDERERS[i].type, type)) {
            RENDERERS[i].render(renderer, data);
        }
    }
}

bool render_is_aside(const char *type, const json_t *data) {
    if (text_equal(type, "step.retrying")) {
        return !text_equal(json_text_at(data, "kind"), JOB_MODEL_CALL.kind);
    }
    return slice_is_among(slice_of(type),
                          "repo.checked_out repo.synced repo.not_synced submodule.skipped "
                          "setup.planned exec.output script.finished sandbox.rolled_back");
}

void render_event(Renderer *renderer, const char *type, const json_t *data) {
    if (renderer->replying && render_is_aside(type, data)) {
        renderer->held = renderer->held ? renderer->held : json_array();
        json_array_append_new(renderer->held, json_pack("{ss sO?}", "type", type, "data", data));
        return;
    }
    render_now(renderer, type, data);
    if (renderer->replying &&
        slice_is_among(slice_of(type), "message.assistant step.retrying run.finished")) {
        renderer->replying = false;
        end_line();
        JSON_EACH (event, renderer->held) {
            render_now(renderer, json_text_at(event, "type"), json_at(event, "data"));
        }
        json_array_clear(renderer->held);
    }
}

const char *render_activity(const char *type) {
    static const char *const ACTIVITIES[][2] = {
        {"run.started", "Working"},
        {"message.delta", "Thinking"},
        {"message.assistant", "Working"},
        {"tool.started", "Running"},
        {"tool.output", "Running"},
        {"tool.finished", "Thinking"},
        {"question.asked", "Waiting for an answer"},
        {"question.answered", "Working"},
        {"check.started", "Running the check"},
        {"side.started", "Waiting for a side session"},
        {"changes.captured", "Finishing"},
        {"run.cancelling", "Stopping"},
    };
    for (size_t i = 0; i < COUNT_OF(ACTIVITIES); i++) {
        if (text_equal(ACTIVITIES[i][0], type)) {
            return ACTIVITIES[i][1];
        }
    }
    return NULL;
}

void render_child_event(Renderer *renderer, const char *type, const json_t *data) {
    if (text_equal(type, "tool.started")) {
        show_call(data, true);
    } else if (text_equal(type, "exec.output")) {
        render_event(renderer, type, data);
    } else if (text_equal(type, "question.asked")) {
        render_question(data);
    }
}
