/* The models that the operator has listed. No URL or key is shown. */
#include "services/gateway/routes/routes.h"

static json_t *price_json(const Price *price) {
    return json_pack("{sf sf sf sf}", "input", price->input, "output", price->output, "cache_read",
                     price->cache_read, "cache_write", price->cache_write);
}

static json_t *efforts_json(const ModelProfile *profile) {
    if (!profile->efforts && profile->reasoning != REASONING_NONE) {
        return json_null();
    }
    json_t *efforts = json_array();
    for (Slice rest = slice_of(profile->efforts); rest.len;) {
        json_array_append_new(efforts, json_text(slice_split(&rest, ' ')));
    }
    return efforts;
}

static json_t *model_json(const char *name, const Settings *settings, Arena *arena) {
    ModelProfile profile = model_list_profile(&settings->models, name, arena);
    JsonMember members[] = {
        {"name", json_string(name)},
        {"default", json_boolean(text_equal(name, settings->model))},
        {"window_tokens",
         json_integer(profile.window_tokens ? profile.window_tokens : UNKNOWN_WINDOW_TOKENS)},
        {"price", profile.price.known ? price_json(&profile.price) : json_null()},
        {"images", profile.vision ? json_boolean(profile.vision == VISION_YES) : json_null()},
        {"efforts", efforts_json(&profile)},
        {"helper", json_text_or_null(profile.helper)},
        {"fallback", json_text_or_null(profile.fallback)},
    };
    return JSON_FROM(members);
}

bool get_models(Call *call) {
    const Settings *settings = call->gateway->settings;
    json_t *models = json_array();
    if (*settings->model) {
        json_array_append_new(models, model_json(settings->model, settings, call->arena));
    }
    EACH (model, settings->models.models) {
        if (!text_equal(model->name, settings->model)) {
            json_array_append_new(models, model_json(model->name, settings, call->arena));
        }
    }
    call_respond_page(call, "models", models, 0);
    return true;
}
