#include "services/shared/models/list.h"

#include "common/base/config.h"
#include "common/base/yaml.h"
#include "common/io/file.h"

#include <string.h>

#define FILE_MAX_BYTES MIB
#define ENTRIES_MAX 1000
#define NAME_MAX_BYTES 200
#define QUOTED_NAME_MAX_BYTES 20 /* Keys are longer than this. */
#define TOKENS_MIN 256
#define TOKENS_MAX 100000000
#define PRICE_MAX 100000
#define CACHE_MAX_S 86400

#define AS_ITEM(name, dialect) name,
#define AS_WORD(name, dialect) " " name
#define AS_FORM(name, dialect) name "/ID, "

static bool is_dialect(Slice name) {
    static const char *const NAMES[] = {EACH_DIALECT(AS_ITEM)};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (slice_is(name, NAMES[i])) {
            return true;
        }
    }
    return false;
}

static bool is_host(Slice name) {
    SCOPED(Arena) arena = {0};
    return strings_have(STRINGS(EACH_HOST(AS_ITEM)), arena_text(&arena, name));
}

static const char *quotable(const char *name) {
    return strlen(name) <= QUOTED_NAME_MAX_BYTES && slice_is_word(slice_of(name), "_- ") ? name
                                                                                         : "...";
}

static bool is_absent(const json_t *value) {
    return !value || json_is_null(value) || (json_is_string(value) && !json_string_length(value));
}

/* `known` is separated by spaces. Null stands for any name. */
static bool check_mapping(json_t *value, const char *known, Error *err) {
    if (!is_absent(value) && (!json_is_object(value) || json_object_size(value) > ENTRIES_MAX)) {
        return fail(err, ERR_INVALID, "must be up to %d lines of `name: value`", ENTRIES_MAX);
    }
    JSON_EACH_MEMBER (name, member, value) {
        bool found = !known;
        for (Slice rest = slice_of(known); rest.len && !found;) {
            found = slice_is(slice_split(&rest, ' '), name);
        }
        if (!found) {
            return fail(err, ERR_INVALID, "\"%s\" is not one of: %s", quotable(name), known);
        }
    }
    return true;
}

static const char *read_text(const json_t *holder, const char *field, Arena *arena) {
    return arena_text(arena, slice_trim(json_slice_at(holder, field)));
}

/* A number may be in quotes. */
static bool read_number(const json_t *value, double min, double max, double *out) {
    OWNED(json_t) unquoted = json_parse(json_slice_at(value, ""), IGNORE_ERROR);
    const json_t *number = unquoted ? unquoted : value;
    *out = json_number_value(number);
    return json_is_number(number) && *out >= min && *out <= max;
}

static bool read_tokens(const json_t *model, const char *field, int64_t *out, Error *err) {
    double tokens = 0;
    if (is_absent(json_at(model, field))) {
        return true;
    }
    if (!read_number(json_at(model, field), TOKENS_MIN, TOKENS_MAX, &tokens)) {
        return fail(err, ERR_INVALID, "%s must be from %d to %d tokens, in digits alone", field,
                    TOKENS_MIN, TOKENS_MAX);
    }
    *out = (int64_t)tokens;
    return true;
}

static bool read_rate(const json_t *price, const char *field, double *out, Error *err) {
    return read_number(json_at(price, field), 0, PRICE_MAX, out) ||
           fail(err, ERR_INVALID, "%s must be dollars for a million tokens, such as 0.25", field);
}

static bool read_price(json_t *price, Price *out, Error *err) {
    if (!check_mapping(price, "input output cache_read cache_write", err) ||
        !read_rate(price, "input", &out->input, err) ||
        !read_rate(price, "output", &out->output, err)) {
        return false;
    }
    out->known = true;
    out->cache_read = out->input;
    out->cache_write = out->input;
    return (!json_at(price, "cache_read") ||
            read_rate(price, "cache_read", &out->cache_read, err)) &&
           (!json_at(price, "cache_write") ||
            read_rate(price, "cache_write", &out->cache_write, err));
}

static bool read_endpoint(json_t *given, Arena *arena, NamedEndpoint *out, Error *err) {
    Slice name = slice_of(out->name);
    if (!name.len || !slice_is_word(name, "-_") || is_dialect(name) || slice_is(name, "scripted")) {
        return fail(err, ERR_INVALID, "its name must be a word other than: scripted%s",
                    EACH_DIALECT(AS_WORD));
    }
    /* `omits_done` changes nothing, since every stream may end after its finish reason. */
    if (!check_mapping(given, "dialect url key_variable provider omits_done", err)) {
        return false;
    }
    const char *dialect = arena_lower(arena, slice_trim(json_slice_at(given, "dialect")));
    Slice url = slice_trim(json_slice_at(given, "url"));
    while (slice_take_suffix(&url, S("/"))) {
    }
    out->dialect = dialect;
    out->url = arena_text(arena, url);
    out->key_variable = read_text(given, "key_variable", arena);
    if (!is_dialect(slice_of(dialect))) {
        return fail(err, ERR_INVALID, "dialect must be one of:%s", EACH_DIALECT(AS_WORD));
    }
    if (!(slice_take_prefix(&url, S("http://")) || slice_take_prefix(&url, S("https://"))) ||
        !slice_is_word(url, "-._~:/[]%+")) {
        return fail(err, ERR_INVALID, "url must be http or https, with no login or query");
    }
    out->provider = model_provider_named(slice_trim(json_slice_at(given, "provider")));
    if (!out->provider && !is_absent(json_at(given, "provider"))) {
        return fail(err, ERR_INVALID, "provider must be one of: %s", model_provider_names(arena));
    }
    const char *variable = out->key_variable;
    if (strspn(variable, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != strlen(variable) ||
        (!*variable && !is_absent(json_at(given, "key_variable")))) {
        return fail(err, ERR_INVALID,
                    "key_variable must be a variable's name in capitals, not a key");
    }
    return true;
}

static bool read_model_name(const ModelList *list, const json_t *model, const char *field,
                            Arena *arena, const char **out, Error *err) {
    if (is_absent(json_at(model, field))) {
        return true;
    }
    *out = read_text(model, field, arena);
    return model_name_check(list, slice_of(*out), err) || error_wrap(err, "%s", field);
}

static bool read_vision(const json_t *images, Vision *out, Error *err) {
    if (json_is_boolean(images)) {
        *out = json_is_true(images) ? VISION_YES : VISION_NO;
    } else if (!is_absent(images)) {
        return fail(err, ERR_INVALID, "images must be true or false");
    }
    return true;
}

static bool read_effort(const json_t *model, Arena *arena, ModelProfile *out, Error *err) {
    if (is_absent(json_at(model, "effort"))) {
        return true;
    }
    out->effort = read_text(model, "effort", arena);
    Slice word = *out->effort ? slice_of(out->effort) : S("?");
    return effort_check(word, err) || error_wrap(err, "effort");
}

static bool read_cache_time(const json_t *given, int64_t *out, Error *err) {
    double seconds = 0;
    if (!is_absent(given) && !read_number(given, 2, CACHE_MAX_S, &seconds)) {
        return fail(err, ERR_INVALID, "cache_s must be from 2 to %d seconds", CACHE_MAX_S);
    }
    *out = (int64_t)seconds;
    return true;
}

static bool read_body(json_t *body, Arena *arena, Slice *out, Error *err) {
    if (is_absent(body)) {
        return true;
    }
    if (!check_mapping(body, NULL, err)) {
        return error_wrap(err, "body");
    }
    EACH (field, STRINGS("messages", "input", "system", "instructions", "tools", "stream")) {
        if (json_object_get(body, *field)) {
            return fail(err, ERR_INVALID, "body may not set `%s`, which Outboard writes", *field);
        }
    }
    *out = json_dump_in(arena, body);
    return true;
}

static bool read_model(const ModelList *list, json_t *given, Arena *arena, ModelProfile *out,
                       Error *err) {
    if (!check_mapping(given,
                       "like window max_output compact_at price images effort body cache_s helper "
                       "fallback",
                       err)) {
        return false;
    }
    json_t *price = json_at(given, "price");
    if (!is_absent(price) && !read_price(price, &out->price, err)) {
        return error_wrap(err, "price");
    }
    if (!read_tokens(given, "window", &out->window_tokens, err) ||
        !read_tokens(given, "max_output", &out->max_output_tokens, err) ||
        !read_tokens(given, "compact_at", &out->compact_at_tokens, err) ||
        !read_vision(json_at(given, "images"), &out->vision, err) ||
        !read_effort(given, arena, out, err) ||
        !read_body(json_at(given, "body"), arena, &out->body, err) ||
        !read_cache_time(json_at(given, "cache_s"), &out->cache_s, err) ||
        !read_model_name(list, given, "helper", arena, &out->helper, err) ||
        !read_model_name(list, given, "fallback", arena, &out->fallback, err)) {
        return false;
    }
    if (!is_absent(json_at(given, "like"))) {
        ModelProfile like = catalog_profile(read_text(given, "like", arena), arena);
        if (!like.window_tokens) {
            return fail(err, ERR_INVALID, "like must be the id of a model that Outboard knows");
        }
        like.helper = NULL;
        profile_fill(out, &like);
    }
    return true;
}

bool model_list_parse(Slice yaml, Arena *arena, ModelList *out, Error *err) {
    OWNED(json_t) file = yaml_settings(yaml, err);
    if (!file || !check_mapping(file, "endpoints models", err)) {
        return false;
    }
    EACH (part, STRINGS("endpoints", "models")) {
        if (!check_mapping(json_at(file, *part), NULL, err)) {
            return error_wrap(err, "%s", *part);
        }
    }
    ModelList list = {0};
    JSON_EACH_MEMBER (name, given, json_at(file, "endpoints")) {
        NamedEndpoint *endpoint = ARRAY_PUSH(arena, &list.endpoints);
        *endpoint = (NamedEndpoint){arena_text(arena, slice_of(name)), .key = ""};
        if (!read_endpoint(given, arena, endpoint, err)) {
            return error_wrap(err, "the endpoint %s", quotable(name));
        }
    }
    JSON_EACH_MEMBER (name, given, json_at(file, "models")) {
        ListedModel *model = ARRAY_PUSH(arena, &list.models);
        *model = (ListedModel){arena_text(arena, slice_of(name))};
        if (!model_name_check(&list, slice_of(name), err)) {
            return error_wrap(err, "the name of model number %zu", list.models.count);
        }
        if (!read_model(&list, given, arena, &model->profile, err)) {
            return error_wrap(err, "the model %s", name);
        }
        ModelProfile whole = model_list_profile(&list, name, arena);
        if (!profile_effort(&whole, "", &(const char *){0}, err)) {
            return error_wrap(err, "the model %s: effort", name);
        }
    }
    *out = list;
    return true;
}

bool model_list_load(const char *path, Arena *arena, ModelList *out, Error *err) {
    SCOPED(Buf) file = {.limit = FILE_MAX_BYTES};
    return file_read(path, &file, err) && model_list_parse(buf_slice(&file), arena, out, err);
}

bool model_list_read_keys(const ModelList *list, Arena *arena, Error *err) {
    EACH (endpoint, list->endpoints) {
        ConfigVar key = {endpoint->key_variable, CONFIG_LINE, offsetof(NamedEndpoint, key),
                         .secret = true};
        if (*key.name && !config_read(&key, endpoint, arena, err)) {
            return false;
        }
    }
    return true;
}

const NamedEndpoint *model_list_endpoint(const ModelList *list, Slice name) {
    EACH (endpoint, list->endpoints) {
        if (slice_is(name, endpoint->name)) {
            return endpoint;
        }
    }
    return NULL;
}

ModelProfile model_list_find(const ModelList *list, const char *name) {
    EACH (model, list->models) {
        if (text_equal(model->name, name)) {
            return model->profile;
        }
    }
    return (ModelProfile){0};
}

ModelProfile model_list_profile(const ModelList *list, const char *name, Arena *arena) {
    ModelProfile profile = model_list_find(list, name);
    ModelProfile known = catalog_profile(name, arena);
    profile_fill(&profile, &known);
    return profile;
}

bool model_name_check(const ModelList *list, Slice name, Error *err) {
    Slice id = name;
    Slice endpoint = slice_split(&id, '/');
    bool known = is_dialect(endpoint) || is_host(endpoint) || model_list_endpoint(list, endpoint) ||
                 slice_is(name, SCRIPTED_MODEL);
    if (!known || id.len == 0 || name.len > NAME_MAX_BYTES || !slice_is_word(id, "-_.:/@+")) {
        return fail(err, ERR_INVALID,
                    "must be %s"
                    "or ENDPOINT/ID for one in OUTBOARD_MODELS_CONFIG; openai/ID is for any server "
                    "that speaks Chat Completions",
                    EACH_DIALECT(AS_FORM) EACH_HOST(AS_FORM));
    }
    return true;
}
