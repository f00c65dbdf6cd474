/* What `doctor` says about models. */
#include "proto/queries.h"
#include "services/scheduler/models/caller.h"
#include "services/scheduler/models/exchange.h"
#include "services/scheduler/models/refusal.h"
#include "services/scheduler/models/transcription.h"

#include <inttypes.h>

#define COMMAND_MS MINUTE_MS
#define QUERY_MS (4 * SECOND_MS) /* The gateway waits for five. */

/* Some models are refused any tool, and some servers must be started with flags to take one. */
static const char TOOLS[] = "[{\"name\":\"noop\",\"description\":\"Does nothing.\","
                            "\"input_schema\":{\"type\":\"object\",\"properties\":{}}}]";

/* A list of models proves little: it may be public, or lack this one, or not be there. */
static bool try_model(HttpClient *http, const Model *model, int64_t timeout_ms, Error *err) {
    const char *effort = "";
    profile_effort(&model->profile, model->profile.efforts ? "low" : "", &effort, IGNORE_ERROR);
    OWNED(json_t) offered = json_parse(slice_of(TOOLS), IGNORE_ERROR);
    SCOPED(Buf) tools = {0};
    SCOPED(Buf) body = {0};
    SCOPED(ReplyDraft) reply = {0};
    SCOPED(CredentialCache) credentials = {0};
    RequestOptions options = exchange_options(model, effort);
    model->dialect->write_tools(&tools, offered);
    options.tools = buf_text(&tools);
    exchange_write_probe(&body, model, &options);
    if (!exchange_run(http, &credentials, model, &body, timeout_ms, &reply, err) && !reply.bytes) {
        return false;
    }
    return reply.bytes || reply.complete ||
           fail(err, ERR_MODEL, "%s sent no reply; check %s", model->name,
                model->endpoint.url_variable);
}

static const char *describe(const Model *model, bool window_known, Arena *arena) {
    const ModelProfile *profile = &model->profile;
    return arena_printf(arena, "%s replied at %s; its window is %s%" PRId64 " tokens%s",
                        model->name, url_without_login(model->endpoint.base_url, arena),
                        window_known ? "" : "not known, and taken to be ", profile->window_tokens,
                        profile->price.known ? "" : ", and it has no known price");
}

/* Returns what there is to say of one that works, or NULL. */
static const char *examine(const Settings *settings, const char *name, int64_t timeout_ms,
                           Arena *arena, Error *err) {
    if (text_equal(*name ? name : settings->model, SCRIPTED_MODEL)) {
        return SCRIPTED_MODEL " plays a fixed transcript";
    }
    OWNED(HttpClient) http = http_client_new();
    Model known;
    if (!model_resolve(name, settings, arena, &known, err)) {
        return NULL;
    }
    Discoveries discoveries = {http};
    discovery_apply(&discoveries, &known, arena, IGNORE_ERROR);
    discoveries_free(&discoveries);
    for (;;) {
        Model model = known;
        model_settle(&model, settings, arena);
        if (try_model(http, &model, timeout_ms, err)) {
            return model_check_window(&model, err)
                       ? describe(&model, known.profile.window_tokens > 0, arena)
                       : NULL;
        }
        unsigned more = refusal_quirks(&model, err);
        if (!more) {
            return NULL;
        }
        known.profile.quirks |= more;
    }
}

static void check_one(const Settings *settings, const char *name, CheckReport *report) {
    SCOPED(Arena) arena = {0};
    Error err;
    const char *detail = examine(settings, name, COMMAND_MS, &arena, &err);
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
    *check = (CheckResult){examine(settings, "", QUERY_MS, arena, err),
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
