#include "services/cli/commands/commands.h"
#include "services/cli/render.h"

static bool show_patch(void *arg, Slice bytes, Error *err) {
    show(PLAIN, bytes);
    return true;
}

static bool show_questions(Client *client, const json_t *run, Error *err) {
    const json_t *questions = json_at(run, "waiting_on");
    if (json_array_size(questions) == 0) {
        show_line(PLAIN, "It is not waiting: %s", json_text_at(run, "status"));
    }
    for (size_t i = 0; i < json_array_size(questions); i++) {
        const json_t *question = json_array_get(questions, i);
        const char *patch = json_text_at(question, "patch");
        const char *path = arena_printf(&client->arena, "/v1/sessions/%s/patches/%s",
                                        json_text_at(run, "session_id"), patch);
        SCOPED(HttpReply) reply = {0};
        if (*patch && !client_send(client, path, (HttpCall){.sink = show_patch}, &reply, err)) {
            return false;
        }
        render_question(question);
    }
    return true;
}

static bool expects_text(const json_t *run, const char *id) {
    const json_t *questions = json_at(run, "waiting_on");
    for (size_t i = 0; i < json_array_size(questions); i++) {
        const json_t *question = json_array_get(questions, i);
        if (text_equal(json_text_at(question, "id"), id)) {
            return text_equal(json_text_at(question, "expects"), "text");
        }
    }
    return false;
}

/* `words` are the run, the question's id and one at least of the answer. */
static json_t *answer_from(Strings words, const json_t *run, Error *err) {
    bool approval = !expects_text(run, words.items[1]);
    bool yes = slice_is_any_case(slice_of(words.items[2]), "yes");
    if (approval && !yes && !slice_is_any_case(slice_of(words.items[2]), "no")) {
        fail(err, ERR_USAGE, "the answer must be yes or no");
        return NULL;
    }
    SCOPED(Buf) text = {0};
    for (size_t i = approval ? 3 : 2; i < words.count; i++) {
        buf_printf(&text, "%s%s", text.len ? " " : "", words.items[i]);
    }
    return json_pack("{so so* so}", "id", json_text(slice_of(words.items[1])), "approve",
                     approval ? json_boolean(yes) : NULL, "text", json_text(buf_slice(&text)));
}

bool command_answer(Invocation *invocation, Error *err) {
    Strings words = invocation->options.words;
    SCOPED(Client) client = {0};
    if (words.count == 2) {
        return fail(err, ERR_USAGE, "the answer is missing");
    }
    if (!client_open_for_id(&client, invocation, err)) {
        return false;
    }
    const char *path = arena_printf(&client.arena, "/v1/runs/%s", words.items[0]);
    OWNED(json_t) run = client_json(&client, path, NULL, err);
    if (!run || words.count == 1) {
        return run && show_questions(&client, run, err);
    }
    json_t *answer = answer_from(words, run, err);
    if (answer && invocation->options.scope) {
        json_object_set_new(answer, "scope", json_text(slice_of(invocation->options.scope)));
    }
    OWNED(json_t) accepted =
        answer ? client_json(&client, arena_printf(&client.arena, "%s/answer", path), answer, err)
               : NULL;
    return accepted != NULL;
}
