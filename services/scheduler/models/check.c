/* What `doctor` says about models. */
#include "services/scheduler/models/caller.h"
#include "services/scheduler/models/refusal.h"

#define CHECK_MS (10 * SECOND_MS)

static bool reach(const Model *model, Arena *arena, Error *err) {
    OWNED(HttpClient) http = http_client_new();
    HttpCall call = {.url = model->endpoint.models_url,
                     .headers = model->endpoint.headers,
                     .timeout_ms = CHECK_MS};
    SCOPED(HttpReply) answer = {0};
    if (!http_call(http, &call, &answer, err)) {
        return refusal_explain_silence(model, arena, err);
    }
    /* Not every compatible server has the list, so its absence proves nothing. */
    if (answer.status != 401 && answer.status != 403 && answer.status < 500) {
        return true;
    }
    refusal_from_reply(model, &answer, err);
    refusal_scrub(model, err);
    return false;
}

static void check_one(const Settings *settings, const char *name, CheckReport *report) {
    SCOPED(Arena) arena = {0};
    Model model;
    Error err;
    if (text_equal(*name ? name : settings->model, SCRIPTED_MODEL)) {
        report("model", SCRIPTED_MODEL " plays a fixed transcript", NULL);
    } else if (model_resolve(name, settings, &arena, &model, &err) && reach(&model, &arena, &err)) {
        report("model",
               arena_printf(&arena, "%s; its provider answers at %s", model.name,
                            url_without_login(model.endpoint.base_url, &arena)),
               NULL);
    } else {
        report("model", NULL, &err);
    }
}

void model_check(Settings *settings, CheckReport *report) {
    SCOPED(Arena) arena = {0};
    Strings reached = {0};
    check_one(settings, "", report);
    EACH (model, settings->models.models) {
        Slice id = slice_of(model->name);
        const char *endpoint = arena_text(&arena, slice_split(&id, '/'));
        if (!strings_have(reached, endpoint) && !text_equal(model->name, settings->model)) {
            check_one(settings, model->name, report);
        }
        strings_add(&arena, &reached, endpoint);
    }
}
