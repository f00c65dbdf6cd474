/* The routes that look at a run, or stop it. */
#include "services/gateway/app/redaction.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/questions.h"

#define WAIT_MAX_S 3600
/* In case the news of a run's end is lost on its way through Redis. */
#define RECHECK_MS (2 * SECOND_MS)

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

/* One whose questions have all been answered is as good as running again. */
static bool read_run(Call *call, const char *id, Arena *arena, StoredRun *out) {
    PgPool *database = call->gateway->database;
    OpenQuestions open = {0};
    if (!run_select(database, id, arena, out, &call->err)) {
        return false;
    }
    if (!text_equal(out->status, "waiting")) {
        return true;
    }
    if (!questions_select(database, out, arena, &open, &call->err)) {
        return false;
    }
    OWNED(json_t) list = json_array();
    EACH (each, open) {
        json_array_append_new(list, question_json(each->question, each->run));
    }
    out->status = open.count ? out->status : "running";
    out->waiting_on = open.count ? json_dump_in(arena, list) : S("");
    return true;
}

static json_t *stored_json(Slice text) {
    json_t *value = text.len ? json_parse(text, IGNORE_ERROR) : NULL;
    return value ? value : json_null();
}

static bool at_rest(const StoredRun *run, Deadline deadline) {
    return run->finished_ms || text_equal(run->status, "waiting") ||
           deadline_left_ms(deadline) == 0;
}

bool await_run(Call *call, const char *id, Deadline deadline, StoredRun *out) {
    Gateway *gateway = call->gateway;
    OWNED(Topic) topic = NULL;
    for (;;) {
        SCOPED(Arena) arena = {0};
        int64_t seen = topic ? topic_generation(topic) : 0;
        if (!read_run(call, id, &arena, out)) {
            return false;
        }
        if (at_rest(out, deadline) || http_client_left(call->http)) {
            arena_absorb(call->arena, &arena);
            return true;
        }
        if (topic) {
            topic_await(topic, seen, deadline_in(min_int(deadline_left_ms(deadline), RECHECK_MS)));
        } else {
            topic = hub_topic(gateway->hub, out->session);
        }
    }
}

bool get_run(Call *call) {
    int64_t wait_s = 0;
    StoredRun run;
    Deadline trusted = deadline_in(REVOKER_ROUND_MS);
    if (!call_query_int(call, "wait", (Range){0, WAIT_MAX_S}, &wait_s) ||
        !await_run(call, call->id, deadline_in(wait_s * SECOND_MS), &run)) {
        return false;
    }
    if (deadline_left_ms(trusted) == 0 &&
        !(access_renew(call) && access_run(call, call->id, MAY_VIEW))) {
        return false;
    }
    json_t *body = run_json(&run);
    json_object_set_new(body, "result", stored_json(run.result));
    json_object_set_new(body, "waiting_on", stored_json(run.waiting_on));
    return respond_redacted(call, run.session, body);
}

bool get_runs(Call *call) {
    PgPool *database = call->gateway->database;
    Page page = {.cursor = INT64_MAX};
    StoredRuns runs = {0};
    if (!call_page(call, &page) ||
        !session_select(database, call->id, call->arena, &(StoredSession){0}, &call->err) ||
        !runs_select(database, call->id, page.cursor, page.limit + 1, call->arena, &runs,
                     &call->err)) {
        return false;
    }
    size_t shown = min_size(runs.count, (size_t)page.limit);
    json_t *items = json_array();
    for (size_t i = 0; i < shown; i++) {
        json_array_append_new(items, run_json(&runs.items[i]));
    }
    call_respond_page(call, "runs", items, shown < runs.count ? runs.items[shown - 1].number : 0);
    return true;
}

bool get_steps(Call *call) {
    Page page = {.cursor = 0}; /* how many came before */
    StoredSteps steps = {0};
    if (!call_page(call, &page) || !steps_select(call->gateway->database, call->id, page.cursor,
                                                 page.limit + 1, call->arena, &steps, &call->err)) {
        return false;
    }
    size_t shown = min_size(steps.count, (size_t)page.limit);
    json_t *items = json_array();
    for (size_t i = 0; i < shown; i++) {
        json_array_append_new(items, step_json(&steps.items[i]));
    }
    call_respond_page(call, "steps", items, shown < steps.count ? page.cursor + page.limit : 0);
    return true;
}

bool post_cancel(Call *call) {
    Gateway *gateway = call->gateway;
    StoredRun run;
    if (!run_select(gateway->database, call->id, call->arena, &run, &call->err) ||
        !run_request_cancel(gateway->database, run.id, call->caller.user, &call->err)) {
        return false;
    }
    queue_wake(gateway->queue, run.session);
    http_respond_json(call->http, 202, json_pack("{ss}", "run_id", run.id));
    return true;
}
