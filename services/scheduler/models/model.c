#include "services/scheduler/models/model.h"

#include "services/scheduler/models/hosts/host.h"
#include "services/shared/service.h"

#include <inttypes.h>

#define AGENT_WINDOW_MIN_TOKENS 8192
#define UNKNOWN_OUTPUT_TOKENS 32000
#define CACHE_DEFAULT_S 300

#define AS_ITEM(name, dialect) &(dialect),
static const Dialect *const DIALECTS[] = {EACH_DIALECT(AS_ITEM)};

static const char *default_name(const Settings *settings, Arena *arena) {
    for (size_t i = 0; i < COUNT_OF(DIALECTS) && !*settings->model; i++) {
        if (*DIALECTS[i]->own_endpoint(settings).key) {
            return arena_printf(arena, "%s/%s", DIALECTS[i]->name, DIALECTS[i]->default_model);
        }
    }
    return settings->model;
}

static const Dialect *dialect_named(Slice name) {
    for (size_t i = 0; i < COUNT_OF(DIALECTS); i++) {
        if (slice_is(name, DIALECTS[i]->name)) {
            return DIALECTS[i];
        }
    }
    return NULL;
}

static Endpoint endpoint_of(const NamedEndpoint *named) {
    bool keyed = !text_empty(named->key_variable);
    return (Endpoint){named->url, named->key, "OUTBOARD_MODELS_CONFIG",
                      keyed ? named->key_variable : "its endpoint's key_variable", keyed};
}

static bool resolve_hosted(const Host *host, const Settings *settings, Arena *arena, Model *model,
                           Error *err) {
    const char *url = host->base_url(settings, arena, err);
    if (!url) {
        return false;
    }
    model->dialect = dialect_named(slice_of(host->dialect));
    model->endpoint = (Endpoint){url,
                                 "",
                                 host->url_variable,
                                 .body = slice_of(host->body),
                                 .host = host,
                                 .settings = settings};
    model->profile = model_list_profile(&settings->models, model->name, arena);
    return true;
}

bool model_resolve(const char *name, const Settings *settings, Arena *arena, Model *out,
                   Error *err) {
    name = *name ? name : default_name(settings, arena);
    if (!*name) {
        return fail(
            err, ERR_MISCONFIGURED,
            "no model is set up: start Outboard with ANTHROPIC_API_KEY or OPENAI_API_KEY, "
            "or with OPENAI_BASE_URL and OUTBOARD_MODEL=openai/ID for a server of your own");
    }
    Slice id = slice_of(name);
    Slice prefix = slice_split(&id, '/');
    const NamedEndpoint *named = model_list_endpoint(&settings->models, prefix);
    if (!named && host_named(prefix)) {
        *out = (Model){name, id.data};
        return resolve_hosted(host_named(prefix), settings, arena, out, err);
    }
    const Dialect *dialect = dialect_named(named ? slice_of(named->dialect) : prefix);
    if (!dialect) {
        return fail(err, ERR_MISCONFIGURED, "the provider of the model %s is unknown", name);
    }
    Endpoint endpoint = named ? endpoint_of(named) : dialect->own_endpoint(settings);
    if (endpoint.needs_key && !*endpoint.key) {
        return fail(err, ERR_MISCONFIGURED, "%s needs %s, which is not set", name,
                    endpoint.key_variable);
    }
    dialect->address(&endpoint, settings, arena);
    *out = (Model){name, id.data, dialect, endpoint,
                   model_list_profile(&settings->models, name, arena)};
    const ModelProvider *provider =
        named && named->provider ? named->provider : model_provider_at(endpoint.base_url);
    out->profile.quirks |= provider ? provider->quirks : 0;
    return true;
}

static int64_t output_limit(const Model *model, const Settings *settings) {
    int64_t own = model->profile.max_output_tokens;
    /* Some servers count the limit against the window, however short the reply is. */
    int64_t guess = min_int(UNKNOWN_OUTPUT_TOKENS, model->profile.window_tokens / 3);
    if (!settings->max_output_tokens ||
        model_list_find(&settings->models, model->name).max_output_tokens) {
        return own ? own : guess;
    }
    return own ? min_int(own, settings->max_output_tokens) : settings->max_output_tokens;
}

/* Room is left for a reply, and unless the operator says otherwise, no prompt pays a surcharge. */
static int64_t compaction_point(const ModelProfile *profile, const Settings *settings) {
    int64_t window = profile->window_tokens;
    int64_t reserve = max_int(window / 5, min_int(profile->max_output_tokens, window / 3));
    int64_t chosen = profile->compact_at_tokens;
    if (!chosen) {
        int64_t surcharged = profile->price.long_tokens;
        chosen = min_int(settings->compact_at_tokens, surcharged ? surcharged : INT64_MAX);
    }
    return min_int(chosen, window - reserve);
}

void model_settle(Model *model, const Settings *settings, Arena *arena) {
    ModelProfile *profile = &model->profile;
    if (model->dialect == &OPENAI_DIALECT && (profile->quirks & QUIRK_NEEDS_RESPONSES) &&
        !(profile->quirks & QUIRK_NO_RESPONSES)) {
        model->chose_responses = true;
        model->dialect = &RESPONSES_DIALECT;
        model->endpoint.chat_url = arena_printf(arena, "%s/responses", model->endpoint.base_url);
    }
    if (model->dialect == &OPENAI_DIALECT && (profile->quirks & QUIRK_CHAT_CANNOT_REASON) &&
        (!profile->efforts || profile_takes_effort(profile, "none"))) {
        profile->efforts = "none";
        profile->effort = "none";
    }
    if (model->dialect != &RESPONSES_DIALECT || (profile->quirks & QUIRK_NO_CUSTOM_TOOLS)) {
        profile->quirks &= ~(unsigned)QUIRK_CUSTOM_TOOLS;
    }
    profile_fill(profile, &(ModelProfile){UNKNOWN_WINDOW_TOKENS, .cache_s = CACHE_DEFAULT_S,
                                          .quirks = model->dialect->quirks});
    profile->max_output_tokens = output_limit(model, settings);
    profile->compact_at_tokens = compaction_point(profile, settings);
}

bool model_check_window(const Model *model, Error *err) {
    int64_t window = model->profile.window_tokens;
    if ((model->profile.quirks & QUIRK_OLLAMA) && window < AGENT_WINDOW_MIN_TOKENS) {
        return fail(err, ERR_WINDOW_TOO_SMALL,
                    "Ollama runs %s with a window of only %" PRId64 " tokens, and cuts longer "
                    "requests short in silence; start Ollama with OLLAMA_CONTEXT_LENGTH=65536",
                    model->id, window);
    }
    return true;
}
