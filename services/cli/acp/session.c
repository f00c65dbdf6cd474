#include "services/cli/acp/session.h"

#include <inttypes.h>
#include <string.h>

bool editor_connect(Editor *editor, const char *repo, Client *client, Error *err) {
    OWNED(Lock) held = lock_take(&editor->opening, NO_DEADLINE, err);
    if (!held) {
        return false;
    }
    Client *first = &editor->client;
    if (!first->url && (!invocation_load(editor->invocation, err) ||
                        !client_open(first, &editor->invocation->settings, NULL, err))) {
        client_close(first);
        *first = (Client){0};
        return false;
    }
    first->data_dir = editor->invocation->options.data_dir;
    *client = client_beside(first);
    return !repo || !first->local.url || local_stack_permit(&first->local, repo, err);
}

static const char *copy_of(const char *text, Arena *arena) {
    return text ? arena_text(arena, slice_of(text)) : NULL;
}

EditorSession *editor_session_new(Editor *editor, const json_t *about, const char *cwd,
                                  const OwnCheckout *checkout) {
    EditorSession *session = NEW(EditorSession);
    *session = (EditorSession){
        .editor = editor,
        .plans = editor->invocation->options.plan != NULL,
        .settings = json_pack("{sO? sO?}", "model", json_at(about, "model"), "effort",
                              json_at(about, "effort")),
        .seq = json_int_at(about, "last_seq"),
        .calls = json_object(),
        .subagents = json_object(),
        .questions = json_object(),
        .held = json_array(),
        .own_runs = json_object(),
        .endings = json_object(),
    };
    session->id = copy_of(json_text_at(about, "id"), &session->arena);
    session->cwd = copy_of(cwd, &session->arena);
    session->top = copy_of(checkout->top, &session->arena);
    list_append(&editor->sessions, &session->node);
    return session;
}

void editor_session_free(EditorSession *session) {
    list_remove(&session->editor->sessions, &session->node);
    group_stop(&session->fibers);
    json_t *values[] = {session->settings,  session->models, session->calls,    session->subagents,
                        session->questions, session->held,   session->own_runs, session->endings};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        json_decref(values[i]);
    }
    buf_free(&session->remarks);
    buf_free(&session->text.shown);
    buf_free(&session->reasoning.shown);
    buf_free(&session->asides);
    buf_free(&session->turn);
    arena_free(&session->arena);
    free(session);
}

EditorSession *editor_session_of(Editor *editor, const json_t *params, Error *err) {
    const char *id = json_text_at(params, "sessionId");
    LIST_EACH (session, &editor->sessions, EditorSession, node) {
        if (text_equal(session->id, id)) {
            return session;
        }
    }
    return fail_null(err, ERR_NOT_FOUND, "the session \"%s\" is not open here; load it first", id);
}

void session_update(EditorSession *session, const char *kind, json_t *members) {
    json_t *update = json_pack("{ss}", "sessionUpdate", kind);
    json_object_update_new(update, members);
    rpc_notify(&session->editor->rpc, "session/update",
               json_pack("{ss so}", "sessionId", session->id, "update", update));
}

json_t *text_block(Slice text) {
    return json_pack("{ss so}", "type", "text", "text", json_text(text));
}

void session_chunk(EditorSession *session, const char *kind, int64_t *message, Slice text) {
    if (text.len == 0) {
        return;
    }
    /* An id must not repeat one that the editor has from an earlier process. */
    if (!*message) {
        *message = session->messages = max_int(session->messages + 1, clock_now_ms());
    }
    session_update(session, kind,
                   json_pack("{so so}", "messageId", json_sprintf("%" PRId64, *message), "content",
                             text_block(text)));
}

void add_fenced(Buf *out, Slice text) {
    size_t longest = 2;
    for (size_t i = 0, run = 0; i < text.len; i++) {
        run = text.data[i] == '`' ? run + 1 : 0;
        longest = run > longest ? run : longest;
    }
    SCOPED(Buf) fence = {0};
    for (size_t i = 0; i <= longest; i++) {
        buf_add_byte(&fence, '`');
    }
    slice_take_suffix(&text, S("\n"));
    buf_printf(out, "%s\n", fence.data);
    buf_add(out, text);
    buf_printf(out, "\n%s\n", fence.data);
}

/* An underscore is left alone, so that a link stays one. It can do no more than slant a word. */
static void add_escaped(Buf *out, Slice line) {
    for (size_t i = 0; i < line.len; i++) {
        buf_add_text(out, strchr("\\`*[]<>~", line.data[i]) ? "\\" : "");
        buf_add_byte(out, line.data[i]);
    }
}

/* The blank lines set it off in an editor that runs all of a turn's messages together. */
void session_note(EditorSession *session, const char *format, ...) {
    SCOPED(Buf) text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    if (slice_trim(buf_slice(&text)).len == 0) {
        return;
    }
    SCOPED(Buf) markdown = {0};
    buf_add(&markdown, S("\n\n"));
    EACH_PART (line, slice_trim(buf_slice(&text)), '\n') {
        buf_add(&markdown, S("> "));
        add_escaped(&markdown, slice_trim(line));
        buf_add(&markdown, S("  \n"));
    }
    buf_add_byte(&markdown, '\n');
    session_chunk(session, "agent_message_chunk", &(int64_t){0}, buf_slice(&markdown));
}

bool run_is_within(const char *inner, const char *outer) {
    Slice below = slice_of(inner);
    return slice_take_prefix(&below, slice_of(outer)) && (below.len == 0 || *below.data == '-');
}
