#include "services/scheduler/models/dialect.h"

#include "common/crypto/encoding.h"
#include "proto/service.h"

#define AS_ITEM(name, dialect) &(dialect),
static const Dialect *const DIALECTS[] = {EACH_DIALECT(AS_ITEM)};

void transcript_free(Transcript *transcript) {
    buf_free(&transcript->system);
    buf_free(&transcript->messages);
    buf_free(&transcript->postponed);
    transcript->open_as = NULL;
}

bool image_belongs_to(const Block *block, const Block *result) {
    return text_equal(block->type, BLOCK_IMAGE) && text_equal(block->call_id, result->call_id);
}

void image_quote_url(Buf *out, const Block *image) {
    buf_printf(out, "\"data:%s;base64,", image->media_type);
    base64_encode(out, image->text);
    buf_add_byte(out, '"');
}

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
    return (Endpoint){named->url,
                      named->key,
                      "OUTBOARD_MODELS_CONFIG",
                      keyed ? named->key_variable : "its endpoint's key_variable",
                      keyed,
                      named->omits_done};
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
    Slice provider = slice_split(&id, '/');
    const NamedEndpoint *named = model_list_endpoint(&settings->models, provider);
    const Dialect *dialect = dialect_named(named ? slice_of(named->dialect) : provider);
    if (!dialect) {
        return fail(err, ERR_MISCONFIGURED, "the provider of the model %s is unknown", name);
    }
    Endpoint endpoint = named ? endpoint_of(named) : dialect->own_endpoint(settings);
    if (endpoint.needs_key && !*endpoint.key) {
        return fail(err, ERR_MISCONFIGURED, "%s needs %s, which is not set", name,
                    endpoint.key_variable);
    }
    dialect->address(&endpoint, settings, arena);
    ListedModel listed = model_list_find(&settings->models, name);
    int64_t max_output =
        listed.max_output_tokens ? listed.max_output_tokens : settings->max_output_tokens;
    *out = (Model){name,       id.data,      dialect,        endpoint, listed.window_tokens,
                   max_output, listed.price, listed.fallback};
    return true;
}
