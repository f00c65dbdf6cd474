#include "services/scheduler/models/discovery.h"

#define LISTING_KEPT_MS (10 * MINUTE_MS)
#define LESSON_KEPT_MS HOUR_MS
#define LIST_MS (10 * SECOND_MS)
/* A list that never comes would otherwise hold up every step for its whole time-out. */
#define SILENCE_KEPT_MS (2 * MINUTE_MS)
#define OLLAMA_LOAD_MS (5 * MINUTE_MS)
#define OLLAMA_DEFAULT_WINDOW_TOKENS 4096
/* Users choose the names. */
#define MODELS_MAX 1000
#define TOKENS_MAX 100000000
#define TOKENS_IN_PRICE 1e6

typedef struct {
    ListNode node;
    const char *name;
    ModelProfile listed;
    Deadline listed_until;
    Deadline silent_until;
    bool being_asked;
    Learned learned;
    Deadline lesson_until;
    char efforts[64]; /* What `listed` points to. */
    Arena arena;
} Findings;

static void remove_findings(Discoveries *discoveries, Findings *findings) {
    list_remove(&discoveries->by_age, &findings->node);
    map_remove(&discoveries->by_model, findings->name);
    arena_free(&findings->arena);
    free(findings);
}

void discoveries_free(Discoveries *discoveries) {
    LIST_EACH (findings, &discoveries->by_age, Findings, node) {
        remove_findings(discoveries, findings);
    }
    map_free(&discoveries->by_model);
}

/* The result is valid until the next wait, unless it is `being_asked`. */
static Findings *findings_on(Discoveries *discoveries, const char *model) {
    Findings *findings = map_get(&discoveries->by_model, model);
    if (findings) {
        return findings;
    }
    LIST_EACH (old, &discoveries->by_age, Findings, node) {
        if (discoveries->by_model.count < MODELS_MAX) {
            break;
        }
        if (!old->being_asked) {
            remove_findings(discoveries, old);
        }
    }
    findings = NEW(Findings);
    findings->name = arena_text(&findings->arena, slice_of(model));
    map_put(&discoveries->by_model, model, findings);
    list_append(&discoveries->by_age, &findings->node);
    return findings;
}

Learned discovery_learned(const Discoveries *discoveries, const char *model) {
    const Findings *findings = map_get(&discoveries->by_model, model);
    return findings && deadline_left_ms(findings->lesson_until) ? findings->learned : (Learned){0};
}

void discovery_learn(Discoveries *discoveries, const char *model, Learned learned) {
    Learned known = discovery_learned(discoveries, model);
    Findings *findings = findings_on(discoveries, model);
    findings->learned =
        (Learned){learned.window_tokens ? learned.window_tokens : known.window_tokens,
                  learned.quirks | known.quirks, learned.unusable || known.unusable};
    findings->lesson_until = deadline_in(LESSON_KEPT_MS);
}

void discovery_forget(Discoveries *discoveries, const char *model) {
    findings_on(discoveries, model)->listed_until = (Deadline){0};
}

static int64_t first_count(const json_t *entry, Strings paths) {
    EACH (path, paths) {
        int64_t count = json_int_at(entry, *path);
        if (count > 0 && count <= TOKENS_MAX) {
            return count;
        }
    }
    return 0;
}

/* OpenRouter gives dollars for one token, in quotes, and -1 where it cannot say. */
static bool read_rate(const json_t *entry, const char *path, double *out) {
    const char *text = json_text_at(entry, path);
    char *end = NULL;
    double rate = strtod(text, &end);
    if (!*text || *end || !(rate >= 0 && rate < 1)) {
        return false;
    }
    *out = rate * TOKENS_IN_PRICE;
    return true;
}

static Price read_price(const json_t *entry) {
    Price price = {0};
    if (!read_rate(entry, "pricing.prompt", &price.input) ||
        !read_rate(entry, "pricing.completion", &price.output)) {
        return (Price){0};
    }
    price.cache_read = price.cache_write = price.input;
    read_rate(entry, "pricing.input_cache_read", &price.cache_read);
    read_rate(entry, "pricing.input_cache_write", &price.cache_write);
    price.known = true;
    return price;
}

static Vision read_vision(const json_t *entry) {
    EACH (path, STRINGS("capabilities.image_input.supported", "capabilities.vision")) {
        if (json_is_boolean(json_at(entry, *path))) {
            return json_is_true(json_at(entry, *path)) ? VISION_YES : VISION_NO;
        }
    }
    const json_t *inputs = json_at(entry, "architecture.input_modalities");
    if (json_is_array(inputs)) {
        return json_lists(inputs, "image") ? VISION_YES : VISION_NO;
    }
    return VISION_UNKNOWN;
}

static void read_reasoning(const json_t *entry, ModelProfile *profile, Arena *arena) {
    const json_t *types = json_at(entry, "capabilities.thinking.types");
    if (json_is_true(json_at(types, "adaptive.supported"))) {
        SCOPED(Buf) efforts = {0};
        EACH (level, STRINGS("low", "medium", "high", "xhigh", "max")) {
            const json_t *support = json_at(json_at(entry, "capabilities.effort"), *level);
            if (json_is_true(json_at(support, "supported"))) {
                buf_printf(&efforts, "%s%s", efforts.len ? " " : "", *level);
            }
        }
        profile->reasoning = REASONING_BY_EFFORT;
        profile->efforts = efforts.len ? arena_text(arena, buf_slice(&efforts)) : NULL;
    } else if (json_is_true(json_at(types, "enabled.supported"))) {
        profile->reasoning = REASONING_BY_BUDGET;
    } else if (json_lists(json_at(entry, "supported_parameters"), "reasoning")) {
        profile->reasoning = REASONING_BY_EFFORT;
    }
}

/* Gemini puts "models/" before its ids, and Ollama ":latest" after them. */
static bool names_model(Slice listed, const char *id) {
    if (slice_is(listed, id)) {
        return true;
    }
    slice_take_prefix(&listed, S("models/"));
    slice_take_suffix(&listed, S(":latest"));
    return slice_is(listed, id);
}

static const json_t *entry_for(const json_t *entries, const char *field, const char *id) {
    JSON_EACH (entry, entries) {
        if (names_model(json_slice_at(entry, field), id)) {
            return entry;
        }
    }
    return NULL;
}

const json_t *discovery_list_entry(const json_t *list, const char *id) {
    return entry_for(json_is_array(list) ? list : json_at(list, "data"), "id", id);
}

ModelProfile discovery_read_list(const json_t *list, const char *id, Arena *arena) {
    const json_t *entry = discovery_list_entry(list, id);
    ModelProfile profile = {
        first_count(entry, STRINGS("max_input_tokens", "context_length", "max_context_length",
                                   "context_window", "max_model_len", "meta.n_ctx")),
        first_count(entry, STRINGS("max_tokens", "top_provider.max_completion_tokens")),
        read_price(entry),
        read_vision(entry),
    };
    read_reasoning(entry, &profile, arena);
    profile.quirks = text_equal(json_text_at(entry, "owned_by"), "library") ? QUIRK_OLLAMA : 0;
    return profile;
}

/* A server that answers, but lacks the route, gives an empty object. */
static json_t *fetch(HttpClient *http, const Model *model, HttpCall call, Error *err) {
    call.headers = model->endpoint.headers;
    SCOPED(HttpReply) reply = {0};
    if (!http_call(http, &call, &reply, err)) {
        return NULL;
    }
    if (reply.status == 429 || reply.status > 501) {
        fail_transient(err, ERR_UNAVAILABLE, "the provider's list of models answered HTTP %d",
                       reply.status);
        return NULL;
    }
    json_t *body =
        http_reply_ok(&reply) ? json_parse_repairing(buf_slice(&reply.body), IGNORE_ERROR) : NULL;
    return body ? body : json_object();
}

static json_t *fetch_ollama(HttpClient *http, const Model *model, const char *route, bool post,
                            Error *err) {
    SCOPED(Arena) arena = {0};
    Slice root = slice_of(model->endpoint.base_url);
    slice_take_suffix(&root, S("/v1"));
    OWNED(json_t) body = json_pack("{ss}", "model", model->id);
    HttpCall call = {post ? "POST" : NULL,
                     arena_printf(&arena, "%.*s/api/%s", SLICE_ARG(root), route),
                     .body = json_dump_in(&arena, body), .timeout_ms = OLLAMA_LOAD_MS};
    return fetch(http, model, call, err);
}

/* Ollama chooses the window as it loads a model, which a request without a prompt has it do. */
static bool ask_ollama(HttpClient *http, const Model *model, ModelProfile *out, Error *err) {
    OWNED(json_t) shown = fetch_ollama(http, model, "show", true, err);
    OWNED(json_t) loaded = shown ? fetch_ollama(http, model, "generate", true, err) : NULL;
    OWNED(json_t) running = loaded ? fetch_ollama(http, model, "ps", false, err) : NULL;
    if (!running) {
        return false;
    }
    const json_t *capabilities = json_at(shown, "capabilities");
    if (json_is_array(capabilities)) {
        out->vision = json_lists(capabilities, "vision") ? VISION_YES : VISION_NO;
        out->reasoning =
            json_lists(capabilities, "thinking") ? REASONING_BY_EFFORT : REASONING_NONE;
    }
    const json_t *entry = entry_for(json_at(running, "models"), "name", model->id);
    out->window_tokens = first_count(entry, STRINGS("context_length"));
    /* Versions that do not tell it have the smallest default, unless the file knows better. */
    if (entry && !out->window_tokens && !model->profile.window_tokens) {
        out->window_tokens = OLLAMA_DEFAULT_WINDOW_TOKENS;
    }
    return true;
}

static bool ask_provider(HttpClient *http, const Model *model, Findings *findings, Error *err) {
    SCOPED(Arena) arena = {0};
    HttpCall call = {.url = model->endpoint.models_url, .timeout_ms = LIST_MS};
    Deadline prompt_until = deadline_in(LIST_MS / 2);
    OWNED(json_t) list = fetch(http, model, call, err);
    if (!list) {
        if (!deadline_left_ms(prompt_until)) {
            findings->silent_until = deadline_in(SILENCE_KEPT_MS);
        }
        return false;
    }
    ModelProfile listed = discovery_read_list(list, model->id, &arena);
    if (((listed.quirks | model->profile.quirks) & QUIRK_OLLAMA) &&
        !ask_ollama(http, model, &listed, err)) {
        return false;
    }
    if (listed.efforts) {
        snprintf(findings->efforts, sizeof findings->efforts, "%s", listed.efforts);
        listed.efforts = findings->efforts;
    }
    findings->listed = listed;
    findings->listed_until = deadline_in(LISTING_KEPT_MS);
    return true;
}

/* Calls that begin together wait for one answer. If there is none, each goes on without it. */
static bool bring_up_to_date(Discoveries *discoveries, const Model *model, Error *err) {
    bool waited = false;
    while (findings_on(discoveries, model->name)->being_asked) {
        waited = true;
        if (!cond_wait(&discoveries->asked, NO_DEADLINE, err)) {
            return false;
        }
    }
    Findings *findings = findings_on(discoveries, model->name);
    if (deadline_left_ms(findings->listed_until)) {
        return true;
    }
    if (waited || deadline_left_ms(findings->silent_until)) {
        return fail_transient(err, ERR_UNAVAILABLE, "the provider's list of models did not come");
    }
    findings->being_asked = true;
    bool answered = ask_provider(discoveries->http, model, findings, err);
    findings->being_asked = false;
    cond_wake_all(&discoveries->asked);
    return answered;
}

static void lower_window(ModelProfile *profile, int64_t tokens) {
    if (tokens && (!profile->window_tokens || tokens < profile->window_tokens)) {
        profile->window_tokens = tokens;
    }
}

bool discovery_apply(Discoveries *discoveries, Model *model, Arena *arena, Error *err) {
    ModelProfile *profile = &model->profile;
    bool has_gaps =
        !profile->window_tokens || !profile->price.known || (profile->quirks & QUIRK_OLLAMA);
    bool complete = true;
    if (has_gaps && model->endpoint.models_url) {
        complete = bring_up_to_date(discoveries, model, err);
        ModelProfile listed = findings_on(discoveries, model->name)->listed;
        listed.efforts = listed.efforts ? arena_text(arena, slice_of(listed.efforts)) : NULL;
        profile_fill(profile, &listed);
        if (profile->quirks & QUIRK_OLLAMA) {
            lower_window(profile, listed.window_tokens);
        }
    }
    Learned learned = discovery_learned(discoveries, model->name);
    lower_window(profile, learned.window_tokens);
    profile->quirks |= learned.quirks;
    return complete;
}
