/* The models that the operator has listed. No URL or key is shown. */
#include "services/gateway/routes/routes.h"

static json_t *price_json(const Price *price) {
    return json_pack("{sf sf sf sf}", "input", price->input, "output", price->output, "cache_read",
                     price->cache_read, "cache_write", price->cache_write);
}

static json_t *model_json(const ListedModel *model, const Settings *settings) {
    JsonMember members[] = {
        {"name", json_string(model->name)},
        {"default", json_boolean(text_equal(model->name, settings->model))},
        {"window_tokens", json_integer(model->window_tokens)},
        {"price", model->priced ? price_json(&model->price) : json_null()},
        {"fallback", json_text_or_null(model->fallback)},
    };
    return JSON_FROM(members);
}

bool get_models(Call *call) {
    const Settings *settings = call->gateway->settings;
    json_t *models = json_array();
    if (*settings->model) {
        ListedModel first = model_list_find(&settings->models, settings->model);
        json_array_append_new(models, model_json(&first, settings));
    }
    EACH (model, settings->models.models) {
        if (!text_equal(model->name, settings->model)) {
            json_array_append_new(models, model_json(model, settings));
        }
    }
    call_respond_page(call, "models", models, 0);
    return true;
}
