/* Which model is asked, and what is tried next when it refuses or is down. */
#include "services/scheduler/models/caller.h"

#include "common/base/log.h"

/* A shorter conversation is not too long for any model, and compacting it would gain nothing. */
#define PROBED_MIN_TOKENS 2000
/* With the engine's usual waits, an outage has lasted for about a minute by this attempt. */
#define LASTING_OUTAGE_ATTEMPT 8

/* `unasked` is set if the provider could not be asked about the model just now. */
static bool describe(Job *job, const char *name, unsigned quirks, Model *out, Error *unasked,
                     Error *err) {
    ModelCaller *caller = job->service;
    if (!model_resolve(name, caller->settings, &job->arena, out, err)) {
        return false;
    }
    out->profile.quirks |= quirks;
    discovery_apply(&caller->discoveries, out, &job->arena, unasked);
    model_settle(out, caller->settings, &job->arena);
    return true;
}

static bool describe_for(const ModelJob *model_job, const char *name, unsigned quirks, Model *out,
                         Error *err) {
    Error unasked = {0};
    if (!describe(model_job->job, name, quirks, out, &unasked, err)) {
        return false;
    }
    bool needs_price = model_job->request->limits_cost || model_job->payer.limits_cost;
    if (*unasked.code && ((needs_price && !out->profile.price.known) ||
                          ((out->profile.quirks & QUIRK_OLLAMA) && unasked.transient))) {
        *err = unasked;
        return refusal_explain_silence(out, &model_job->job->arena, err);
    }
    if (needs_price && !out->profile.price.known) {
        return fail(
            err, "model_unpriced",
            "%s has a budget in dollars, but %s has no known price; give it one in the file "
            "that OUTBOARD_MODELS_CONFIG names, as in `models: {%s: {price: {input: 2, "
            "output: 10}}}`, or use a budget of tokens",
            model_job->request->limits_cost ? "the turn" : "the user", out->name, out->name);
    }
    return true;
}

/*
 * A title or a commit message needs little thought, but only a known model is sure to agree. Nor
 * is a fallback given an effort that it may refuse, since that was chosen for another model.
 */
static bool choose_effort(const ModelRequest *request, const Model *model, bool is_fallback,
                          const char **out, Error *err) {
    const char *asked = request->effort;
    if (is_fallback && (model->profile.reasoning == REASONING_UNKNOWN ||
                        !profile_effort(&model->profile, asked, out, IGNORE_ERROR))) {
        asked = "";
    }
    if (request->aside.count && !text_equal(request->purpose, PURPOSE_SUMMARY)) {
        asked = model->profile.efforts ? (request->light ? "none" : "low") : "";
    }
    return profile_effort(&model->profile, asked, out, err) ||
           error_wrap(err, "the effort for %s", model->name);
}

/* Chooses what else to leave out of a request that was refused. False if there is nothing. */
static bool omit_more(ModelAttempt *attempt, const Error *err) {
    const Contents *sent = &attempt->contents;
    if (sent->has_reasoning && (!sent->has_pictures || refusal_blames_reasoning(err))) {
        attempt->omissions.reasoning = true;
        return true;
    }
    attempt->omissions.pictures |= sent->has_pictures;
    return sent->has_pictures;
}

/* If a refusal that we do not understand goes away with the conversation, that is too long. */
static void look_for_overflow(const ModelJob *model_job, const ModelAttempt *attempt, Error *err) {
    ModelCaller *caller = model_job->job->service;
    const Contents *sent = &attempt->contents;
    bool understood = error_is(err, ERR_CONTEXT_OVERFLOW);
    if (refusal_is_of_request(err) && sent->talk_tokens >= PROBED_MIN_TOKENS &&
        attempt_probe(model_job, attempt)) {
        fail(err, ERR_CONTEXT_OVERFLOW, "the model takes a short conversation but not this one: %s",
             err->message);
    }
    int64_t window = error_is(err, ERR_CONTEXT_OVERFLOW) ? refusal_window(err, sent->tokens) : 0;
    if (window && refusal_window_is_credible(window, understood, sent->known_tokens)) {
        discovery_learn(&caller->discoveries, attempt->model->name, (Learned){window});
    }
}

typedef struct {
    const char *name;
    bool is_fallback;
    const char *fallback; /* These are set by asking it. */
    bool reply_began;
} Candidate;

/*
 * A refused request costs nothing, so it is mended and sent again at once. Each round adds a quirk
 * or an omission, of which there are few. A quirk is believed only once a request has worked.
 */
static bool ask(const ModelJob *model_job, Candidate *candidate, ModelReply *out, Error *err) {
    ModelCaller *caller = model_job->job->service;
    Arena *arena = &model_job->job->arena;
    Model model;
    ModelAttempt attempt = {&model};
    const char *pictures_unseen = "this model takes no images";
    for (unsigned quirks = 0;;) {
        if (!describe_for(model_job, candidate->name, quirks, &model, err) ||
            !choose_effort(model_job->request, &model, candidate->is_fallback, &attempt.effort,
                           err)) {
            return false;
        }
        candidate->name = model.name;
        candidate->fallback = model.profile.fallback;
        if (attempt_run(model_job, &attempt, out, err)) {
            if (quirks) {
                discovery_learn(&caller->discoveries, model.name, (Learned){.quirks = quirks});
            }
            bool unseen = attempt.omissions.pictures || attempt.contents.hides_pictures;
            out->pictures_unseen = unseen ? pictures_unseen : "";
            return true;
        }
        candidate->reply_began = attempt.reply_began;
        if (error_is(err, ERR_WINDOW_TOO_SMALL)) {
            discovery_forget(&caller->discoveries, model.name);
        }
        if (!attempt.sent || attempt.reply_began || fiber_cancelled()) {
            return false;
        }
        unsigned more = refusal_quirks(&model, err);
        bool had_pictures = !attempt.omissions.pictures;
        if (!more && !(refusal_is_of_request(err) && omit_more(&attempt, err))) {
            look_for_overflow(model_job, &attempt, err);
            return false;
        }
        if (had_pictures && attempt.omissions.pictures) {
            pictures_unseen = arena_text(arena, slice_of(err->message));
        }
        quirks |= more;
        log_info("changing a request that was refused: %s", err->message);
    }
}

/*
 * If this fails too, `err` stays that of the first model, which is then tried again. A short outage
 * is not worth what the conversation would lose in being compacted to suit the fallback.
 */
static bool ask_fallback(const ModelJob *model_job, const Candidate *down, ModelReply *out,
                         Error *err) {
    Error second;
    if (ask(model_job, &(Candidate){down->fallback, .is_fallback = true}, out, &second)) {
        out->instead_of = down->name;
        out->why = arena_text(&model_job->job->arena, slice_of(err->message));
        return true;
    }
    if (error_is(&second, ERR_CONTEXT_OVERFLOW) &&
        model_job->job->envelope.attempt >= LASTING_OUTAGE_ATTEMPT) {
        *err = second;
        return false;
    }
    err->counted |= second.counted;
    return error_wrap(err, "its fallback %s failed too (%s)", down->fallback, second.code);
}

/* Returns NULL if the model is to do the work itself. */
static const char *helper_for(Job *job, const ModelRequest *request) {
    const ModelCaller *caller = job->service;
    Model model;
    if (!request->light ||
        !model_resolve(request->model, caller->settings, &job->arena, &model, IGNORE_ERROR)) {
        return NULL;
    }
    const char *helper = model.profile.helper;
    bool usable = helper && !text_equal(helper, model.name) &&
                  !discovery_learned(&caller->discoveries, helper).unusable;
    return usable ? helper : NULL;
}

/* An account or a gateway may not offer the helper, and the model itself can always stand in. */
static bool gives_way(const ModelJob *model_job, const Candidate *helper, const Error *err) {
    ModelCaller *caller = model_job->job->service;
    if (helper->reply_began || fiber_cancelled() || error_is(err, ERR_CONTEXT_OVERFLOW) ||
        error_is(err, ERR_BUDGET)) {
        return false;
    }
    if (error_is(err, ERR_MODEL_NOT_FOUND) || error_is(err, ERR_MODEL_AUTH)) {
        discovery_learn(&caller->discoveries, helper->name, (Learned){.unusable = true});
    }
    log_info("the helper %s cannot be used: %s", helper->name, err->message);
    return true;
}

bool model_ask(Job *job, const Keyring *keyring, const ModelRequest *request, ModelReply *result,
               Error *err) {
    const ModelCaller *caller = job->service;
    ModelJob model_job = {job, keyring, request};
    if (text_equal(*request->model ? request->model : caller->settings->model, SCRIPTED_MODEL)) {
        return attempt_script(&model_job, result, err);
    }
    if (!payer_admit(caller->database, &job->envelope, &job->arena, &model_job.payer, err)) {
        return false;
    }
    Candidate helper = {helper_for(job, request)};
    if (helper.name && ask(&model_job, &helper, result, err)) {
        return true;
    }
    if (helper.name && !gives_way(&model_job, &helper, err)) {
        return false;
    }
    Candidate own = {request->model};
    if (ask(&model_job, &own, result, err)) {
        return true;
    }
    bool down = err->transient && !own.reply_began && !fiber_cancelled();
    bool may_fall_back = own.fallback && !text_equal(request->purpose, PURPOSE_CACHE);
    return down && may_fall_back && ask_fallback(&model_job, &own, result, err);
}

bool model_profile_for(Job *job, const ModelRequest *request, ModelProfile *out, Error *err) {
    const char *helper = helper_for(job, request);
    Model model;
    if (!describe(job, helper ? helper : request->model, 0, &model, IGNORE_ERROR, err)) {
        return false;
    }
    *out = model.profile;
    return true;
}

Keyring *model_job_keyring(const Job *job, Error *err) {
    ModelCaller *caller = job->service;
    return keyring_open_cached(&caller->keyrings, caller->keys, "ENCRYPTION_KEY",
                               job->envelope.session, job->envelope.sealed, err);
}

bool model_call(Job *job, const void *request, void *result, Error *err) {
    OWNED(Keyring) keyring = model_job_keyring(job, err);
    return keyring && model_ask(job, keyring, request, result, err);
}

/* A refresh that fails is not worth waiting for: the next call merely costs more. */
bool model_refresh(Job *job, const void *request, void *result, Error *err) {
    bool refreshed = model_call(job, request, &(ModelReply){0}, err);
    err->transient = false;
    return refreshed;
}

void model_caller_close(ModelCaller *caller) {
    discoveries_free(&caller->discoveries);
    credential_cache_free(&caller->credentials);
    lru_free(&caller->transcripts);
    lru_free(&caller->keyrings);
}
