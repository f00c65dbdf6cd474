/* The route by which a person answers a waiting run. */
#include "services/gateway/app/redaction.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/questions.h"

static bool refuse_closed(Call *call) {
    call->status = 409;
    return fail(&call->err, "not_waiting",
                "the run is not waiting on that: it has been answered or withdrawn");
}

/* An approval must be named, or a repeated yes could approve whatever is asked next. */
static const Question *choose(Call *call, OpenQuestions open, const char *id) {
    EACH (candidate, open) {
        const Question *question = candidate->question;
        if (*id ? text_equal(question->id, id) : open.count == 1 && !question->approval) {
            return question;
        }
    }
    if (*id || open.count == 0) {
        refuse_closed(call);
    } else {
        fail(&call->err, ERR_INVALID, "is required; the run's waiting_on has it");
        call_refuse(call, "id");
    }
    return NULL;
}

static bool read_answer(Call *call, const Question *question, Answer *out) {
    const json_t *approve = json_at(call->body, "approve");
    if (question->approval ? !json_is_boolean(approve) : approve && !json_is_null(approve)) {
        fail(&call->err, ERR_INVALID,
             question->approval ? "must be true or false" : "is only for an approval; send text");
        return call_refuse(call, "approve");
    }
    *out = (Answer){question->id, json_is_true(approve), .by = call->caller.user};
    return call_text(call, "text", !question->approval, ANSWER_MAX_BYTES, &out->text);
}

static bool take_answer(Call *call, const Creation *creation, const StoredRun *run) {
    PgPool *database = call->gateway->database;
    OpenQuestions open = {0};
    const char *id = NULL;
    if (!call_string(call, "id", false, ID_MAX_BYTES, &id) ||
        !questions_select(database, run, call->arena, &open, &call->err)) {
        return false;
    }
    const Question *question = choose(call, open, id);
    Answer answer;
    bool first = false;
    if (!question || !read_answer(call, question, &answer) ||
        !call_redact(call, run->session, &answer.text, NULL) ||
        !call_allow_hosts(call, question, &answer) ||
        !answer_insert(database, creation, run->session, &answer, &first, &call->err)) {
        return false;
    }
    if (!text_empty(answer.scope) && !text_equal(answer.scope, ALLOW_FOR_SESSION)) {
        answer_granted_requests(call, NULL, (Strings){0});
    }
    return first || refuse_closed(call);
}

bool post_answer(Call *call) {
    PgPool *database = call->gateway->database;
    StoredRun run;
    Creation creation;
    bool repeat = false;
    if (!run_select(database, call->id, call->arena, &run, &call->err) ||
        !call_creation(call, "ans", &creation) ||
        !answer_is_repeat(database, &creation, run.session, &repeat, &call->err) ||
        (!repeat && !take_answer(call, &creation, &run))) {
        return false;
    }
    queue_wake(call->gateway->queue, run.session);
    http_respond_json(call->http, 202, json_pack("{ss}", "run_id", run.id));
    return true;
}
