/* What `doctor` says about models. */
#include "proto/queries.h"
#include "services/scheduler/models/caller.h"
#include "services/scheduler/models/refusal.h"
#include "services/scheduler/models/transcription.h"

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

/* Returns what there is to say of one that works, or NULL. */
static const char *examine(const Settings *settings, const char *name, Arena *arena, Error *err) {
    Model model;
    if (text_equal(*name ? name : settings->model, SCRIPTED_MODEL)) {
        return SCRIPTED_MODEL " plays a fixed transcript";
    }
    return model_resolve(name, settings, arena, &model, err) && reach(&model, arena, err)
               ? arena_printf(arena, "%s; its provider answers at %s", model.name,
                              url_without_login(model.endpoint.base_url, arena))
               : NULL;
}

static void check_one(const Settings *settings, const char *name, CheckReport *report) {
    SCOPED(Arena) arena = {0};
    Error err;
    const char *detail = examine(settings, name, &arena, &err);
    report("model", detail, detail ? NULL : &err);
}

bool model_check_answer(void *service, const void *request, Arena *arena, void *result,
                        Error *err) {
    const Settings *settings = ((const ModelCaller *)service)->settings;
    CheckResult *check = result;
    if (!*settings->model && !model_resolve("", settings, arena, &(Model){0}, err)) {
        *check = (CheckResult){"no model is set up", .missing = true};
        return true;
    }
    *check = (CheckResult){examine(settings, "", arena, err),
                           .missing = text_equal(settings->model, SCRIPTED_MODEL)};
    return check->detail != NULL;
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
    if (*transcription_model(settings)) {
        Error err;
        if (transcription_check(settings, &err)) {
            fail(&err, ERR_UNTRIED, "%s is set up, but was sent no audio",
                 transcription_model(settings));
        }
        report("voice", NULL, &err);
    }
}
