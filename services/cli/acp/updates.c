#include "services/cli/acp/updates.h"

#include "services/cli/acp/config.h"
#include "services/cli/acp/permissions.h"
#include "services/cli/acp/slash_commands.h"
#include "services/cli/acp/tool_calls.h"
#include "services/cli/render.h"

#include <inttypes.h>

#define TEXT_CHUNK "agent_message_chunk"
#define THOUGHT_CHUNK "agent_thought_chunk"

typedef void Translator(EditorSession *session, const char *run, const json_t *data);

static void end_prose(Prose *prose) {
    prose->message = 0;
    buf_clear(&prose->shown);
}

static void on_turn(EditorSession *session, const char *run, const json_t *data) {
    if (!json_at(data, "joined_run_id")) {
        buf_set(&session->turn, slice_of(run));
    }
}

static void on_user(EditorSession *session, const char *run, const json_t *data) {
    on_turn(session, run, data);
    session->unused = false;
    if (json_object_get(session->own_runs, run)) {
        return;
    }
    int64_t message = 0;
    session_chunk(session, "user_message_chunk", &message, json_slice_at(data, "text"));
    JSON_EACH (image, json_at(data, "images")) {
        session_chunk(session, "user_message_chunk", &message, S("\n\n(an image)"));
    }
}

/* After a gap nothing more is streamed, and the rest comes with the whole reply. */
static void on_delta(EditorSession *session, const char *run, const json_t *data) {
    bool is_text = text_equal(json_text_at(data, "part"), "text");
    Prose *prose = is_text ? &session->text : &session->reasoning;
    Slice more = json_slice_at(data, "text");
    if (json_int_at(data, "offset") == (int64_t)prose->shown.len) {
        session_chunk(session, is_text ? TEXT_CHUNK : THOUGHT_CHUNK, &prose->message, more);
        buf_add(&prose->shown, more);
    }
}

/* The protocol cannot take text back, so a reply that is not what was streamed is shown anew. */
static void complete(EditorSession *session, Prose *prose, const char *kind, Slice whole) {
    if (!slice_take_prefix(&whole, buf_slice(&prose->shown))) {
        session_chunk(session, kind, &prose->message, S("\n\n"));
        prose->message = 0;
    }
    session_chunk(session, kind, &prose->message, whole);
    end_prose(prose);
}

static void show_usage(EditorSession *session, const json_t *data) {
    int64_t window = config_window_tokens(session, json_text_at(data, "model"));
    int64_t used = 0;
    EACH (name, STRINGS("usage.input_tokens", "usage.output_tokens", "usage.cache_read_tokens",
                        "usage.cache_write_tokens")) {
        used += json_int_at(data, *name);
    }
    if (window && used) {
        session_update(session, "usage_update", json_pack("{sI sI}", "used", used, "size", window));
    }
}

static void on_reply(EditorSession *session, const char *run, const json_t *data) {
    complete(session, &session->reasoning, THOUGHT_CHUNK, json_slice_at(data, "reasoning"));
    complete(session, &session->text, TEXT_CHUNK, json_slice_at(data, "text"));
    show_usage(session, data);
}

static void on_interruption(EditorSession *session, const char *run, const json_t *data) {
    end_prose(&session->reasoning);
    complete(session, &session->text, TEXT_CHUNK, json_slice_at(data, "text"));
}

static void on_todos(EditorSession *session, const char *run, const json_t *data) {
    json_t *entries = json_array();
    JSON_EACH (todo, json_at(data, "todos")) {
        json_array_append_new(entries,
                              json_pack("{sO sO ss}", "content", json_at(todo, "content"), "status",
                                        json_at(todo, "status"), "priority", "medium"));
    }
    session_update(session, "plan", json_pack("{so}", "entries", entries));
}

static void on_subagent(EditorSession *session, const char *run, const json_t *data) {
    json_object_set_new(session->subagents, json_text_at(data, "run_id"), json_true());
}

static void on_answer(EditorSession *session, const char *run, const json_t *data) {
    question_close(session, data);
}

static void on_title(EditorSession *session, const char *run, const json_t *data) {
    if (json_at(data, "title")) {
        session_update(session, "session_info_update",
                       json_pack("{sO}", "title", json_at(data, "title")));
    }
}

static void on_amendment(EditorSession *session, const char *run, const json_t *data) {
    on_title(session, run, data);
    config_amend(session, data);
}

static void on_skills(EditorSession *session, const char *run, const json_t *data) {
    slash_commands_offer(session, json_at(data, "skills"));
}

static void on_rewind(EditorSession *session, const char *run, const json_t *data) {
    session_note(session,
                 "The session has gone back to the end of turn %" PRId64 ". What came after that "
                 "is undone.",
                 json_int_at(data, "turn"));
}

static void on_archive(EditorSession *session, const char *run, const json_t *data) {
    session_note(session, "The session has been archived.");
}

static void on_changes(EditorSession *session, const char *run, const json_t *data) {
    if (json_is_true(json_at(data, "changed"))) {
        session_note(session, "%s%s", json_text_at(data, "summary"),
                     session->top ? "These changes are in the sandbox. /apply brings them into "
                                    "your files."
                                  : "");
    }
}

static void on_pick(EditorSession *session, const char *run, const json_t *data) {
    session_note(session, "Picked attempt %" PRId64 ". %s", json_int_at(data, "number"),
                 json_text_at(data, "reason"));
    session_chunk(session, TEXT_CHUNK, &(int64_t){0}, json_slice_at(data, "text"));
}

/* How the editor's own prompt has ended is the reply to it. */
static void on_ending(EditorSession *session, const char *run, const json_t *data) {
    bool is_turn = text_equal(buf_text(&session->turn), run);
    calls_abandon(session, run);
    if (is_turn) {
        end_prose(&session->reasoning);
        end_prose(&session->text);
    }
    if (is_turn && json_at(data, "error.code") && !json_object_get(session->own_runs, run)) {
        session_note(session, "The turn has ended early: %s", json_text_at(data, "error.message"));
    }
    json_object_del(session->own_runs, run);
    json_object_del(session->subagents, run);
}

static void pass_over(EditorSession *session, const char *run, const json_t *data) {
}

static const struct {
    const char *type;
    Translator *translate;
    bool of_subagents; /* It is shown of a subagent too. */
} TRANSLATORS[] = {
    {"message.user", on_user},
    {"turn.retried", on_turn},
    {"message.delta", on_delta},
    {"message.assistant", on_reply},
    {"message.interrupted", on_interruption},
    {"todos.updated", on_todos},
    {"tool.started", call_start, true},
    {"tool.output", call_output, true},
    {"tool.finished", call_finish, true},
    {"subagent.started", on_subagent, true},
    {"question.asked", question_open, true},
    {"question.answered", on_answer, true},
    {"question.withdrawn", on_answer, true},
    {"session.titled", on_title},
    {"session.amended", on_amendment},
    {"session.rewound", on_rewind},
    {"session.archived", on_archive},
    {"skills.listed", on_skills},
    {"changes.captured", on_changes},
    {"attempt.picked", on_pick},
    {"run.finished", on_ending, true},
    {"exec.output", pass_over},
};

/* The protocol has no word for the rest, such as a push, so those are told as a terminal has them.
 */
static void tell(EditorSession *session, const char *type, const json_t *data) {
    Renderer renderer = {0};
    SCOPED(Buf) lines = {0};
    output_divert(&lines);
    render_event(&renderer, type, data);
    output_divert(NULL);
    renderer_free(&renderer);
    if (render_is_aside(type, data)) {
        buf_add(&session->asides, buf_slice(&lines));
        return;
    }
    session_note(session, "%s", buf_text(&lines));
    if (text_equal(type, "step.retrying")) {
        end_prose(&session->reasoning);
        end_prose(&session->text);
    }
}

static void translate(EditorSession *session, const json_t *event) {
    const char *type = json_text_at(event, "type");
    const char *run = json_text_at(event, "run_id");
    const json_t *data = json_at(event, "data");
    bool of_subagent = json_object_get(session->subagents, run) != NULL;
    for (size_t i = 0; i < COUNT_OF(TRANSLATORS); i++) {
        if (text_equal(TRANSLATORS[i].type, type)) {
            if (!of_subagent || TRANSLATORS[i].of_subagents) {
                TRANSLATORS[i].translate(session, run, data);
            }
            return;
        }
    }
    if (!of_subagent) {
        tell(session, type, data);
    }
}

void update_from_event(EditorSession *session, const json_t *event) {
    translate(session, event);
    if (session->asides.len && !session->text.shown.len && !session->reasoning.shown.len) {
        session_note(session, "%s", buf_text(&session->asides));
        buf_clear(&session->asides);
    }
}
