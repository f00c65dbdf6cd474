#include "services/scheduler/models/dialect.h"

#include "common/crypto/encoding.h"
#include "proto/service.h"

static const Dialect *const DIALECTS[] = {&ANTHROPIC_DIALECT, &OPENAI_DIALECT, &RESPONSES_DIALECT};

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
        if (*DIALECTS[i]->endpoint(settings, arena).key) {
            return arena_printf(arena, "%s/%s", DIALECTS[i]->name, DIALECTS[i]->default_model);
        }
    }
    return settings->model;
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
    for (size_t i = 0; i < COUNT_OF(DIALECTS); i++) {
        const Dialect *dialect = DIALECTS[i];
        if (!slice_is(provider, dialect->name)) {
            continue;
        }
        Endpoint endpoint = dialect->endpoint(settings, arena);
        if (endpoint.is_default && !*endpoint.key) {
            return fail(err, ERR_MISCONFIGURED, "%s needs %s, which is not set", name,
                        dialect->key_variable);
        }
        *out = (Model){name, id.data, dialect, endpoint, UNKNOWN_WINDOW_TOKENS};
        return true;
    }
    return fail(err, ERR_MISCONFIGURED, "the provider of the model %s is unknown", name);
}
