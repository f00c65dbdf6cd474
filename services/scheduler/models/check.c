/* What `doctor` says about models. */
#include "proto/messages/queries.h"
#include "services/scheduler/models/exchange.h"
#include "services/scheduler/models/transcription.h"

#include <inttypes.h>

#define COMMAND_MS MINUTE_MS
#define LIST_MS (2 * SECOND_MS) /* It is asked for twice, and the gateway waits for five. */
#define SCRIPTED_DETAIL SCRIPTED_MODEL " plays a fixed transcript"

/* Some models are refused any tool, and some servers must be started with flags to take one. */
static const char TOOLS[] = "[{\"name\":\"noop\",\"description\":\"Does nothing.\","
                            "\"input_schema\":{\"type\":\"object\",\"properties\":{}}}]";

/* A list of models proves little: it may be public, or lack this one, or not be there. */
static bool try_model(HttpClient *http, const Model *model, Error *err) {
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
    if (!exchange_run(http, &credentials, model, &body, COMMAND_MS, &reply, err) && !reply.bytes) {
        return false;
    }
    if (!reply.bytes && !reply.complete) {
        return fail(err, ERR_MODEL, "%s sent no reply; check %s", model->name,
                    model->endpoint.url_variable);
    }
    return true;
}

static const char *describe(const Model *model, bool window_known, Arena *arena) {
    const ModelProfile *profile = &model->profile;
    return arena_printf(arena, "%s replied at %s; its window is %s%" PRId64 " tokens%s",
                        model->name, url_without_login(model->endpoint.base_url, arena),
                        window_known ? "" : "not known, and taken to be ", profile->window_tokens,
                        profile->price.known ? "" : ", and it has no known price");
}

/* Returns what there is to say of one that works, or NULL. */
static const char *examine(const Settings *settings, const char *name, Arena *arena, Error *err) {
    if (text_equal(*name ? name : settings->model, SCRIPTED_MODEL)) {
        return SCRIPTED_DETAIL;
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
        if (try_model(http, &model, err)) {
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
    const char *detail = examine(settings, name, &arena, &err);
    report("model", detail, detail ? NULL : &err);
}

static bool fail_untried(const Model *model, const char *why, Error *err) {
    return fail(err, ERR_UNTRIED, "%s: %s; `outboard doctor` sends it a few words", model->name,
                why);
}

/* Pages ask at every visit, so this goes by the provider's list, which costs no tokens. */
static bool look_in_list(const Model *model, Arena *arena, Error *err) {
    if (!model->endpoint.models_url) {
        return fail_untried(model, "its provider has no list of models", err);
    }
    OWNED(HttpClient) http = http_client_new();
    HttpCall call = {.url = model->endpoint.models_url,
                     .headers = model->endpoint.headers,
                     .timeout_ms = LIST_MS};
    SCOPED(HttpReply) reply = {0};
    if (!http_call(http, &call, &reply, err)) {
        return refusal_explain_silence(model, arena, err);
    }
    if (reply.status == 401 || reply.status == 403 || reply.status >= 500) {
        refusal_from_reply(model, &reply, err);
        refusal_scrub(model, err);
        return false;
    }
    OWNED(json_t) list = json_parse_repairing(buf_slice(&reply.body), IGNORE_ERROR);
    if (!http_reply_ok(&reply)) {
        const char *why =
            arena_printf(arena, "the list of models answered HTTP %d, so %s may be wrong",
                         reply.status, model->endpoint.url_variable);
        return fail_untried(model, why, err);
    }
    if (!discovery_list_entry(list, model->id)) {
        return fail_untried(model, "its provider's list of models lacks it", err);
    }
    SCOPED(HttpReply) to_stranger = {0};
    call.headers = (Strings){0};
    if (!text_empty(model->endpoint.key) && http_call(http, &call, &to_stranger, IGNORE_ERROR) &&
        http_reply_ok(&to_stranger)) {
        return fail_untried(model, "its provider lists it, but without looking at the key", err);
    }
    return true;
}

bool model_check_answer(void *service, const void *request, Arena *arena, void *result,
                        Error *err) {
    const Settings *settings = ((const ModelCaller *)service)->settings;
    CheckResult *check = result;
    if (text_equal(settings->model, SCRIPTED_MODEL)) {
        *check = (CheckResult){SCRIPTED_DETAIL, .missing = true};
        return true;
    }
    Model model;
    if (!model_resolve("", settings, arena, &model, err)) {
        *check = (CheckResult){"no model is set up", .missing = true};
        return !*settings->model;
    }
    check->detail = arena_printf(arena, "%s is listed at %s", model.name,
                                 url_without_login(model.endpoint.base_url, arena));
    return look_in_list(&model, arena, err);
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
