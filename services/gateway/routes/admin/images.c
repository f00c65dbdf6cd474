#include "proto/messages/sandbox_jobs.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/templates.h"

#define SCRIPT_MAX_BYTES (64 * KIB)
#define ENV_MAX_BYTES (16 * KIB)
#define PARTS_MAX 4096
#define ERR_NOT_UPLOADED "not_uploaded"

bool post_upload(Call *call) {
    if (!http_read_body(call->http, IMAGE_PART_MAX_BYTES)) {
        return true;
    }
    OWNED(BlobWriter) writer = blob_create(&call->gateway->blobs, &call->err);
    const char *id = writer && blob_write(writer, buf_slice(&call->http->message.body), &call->err)
                         ? blob_commit(writer, call->arena, &call->err)
                         : NULL;
    if (id) {
        http_respond_json(call->http, 201, json_pack("{ss}", "id", id));
    }
    return id != NULL;
}

static bool refuse_as(Call *call, const char *field, const char *why) {
    fail(&call->err, ERR_INVALID, "%s", why);
    return call_refuse(call, field);
}

static bool read_reference(Call *call, const char *field, bool is_name, const char **out) {
    if (!call_string(call, field, is_name, KIB, out)) {
        return false;
    }
    Slice reference = slice_of(*out);
    bool reserved = is_name && (slice_contains(reference, S("@")) || slice_is(reference, NO_IMAGE));
    return reference.len == 0 || (image_reference_valid(reference) && !reserved) ||
           refuse_as(call, field,
                     "must be an image's name, in lower-case letters, digits, ., - and _");
}

/* False unless `list` is absent or all its items are strings without a NUL. */
static bool read_strings(Arena *arena, const json_t *list, Strings *out, size_t *total_bytes) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        Slice text = json_slice_at(json_array_get(list, i), "");
        if (text.len == 0 || slice_contains(text, S("\0"))) {
            return false;
        }
        *total_bytes += text.len;
        strings_add(arena, out, text.data);
    }
    return !list || json_is_null(list) || json_is_array(list);
}

static bool read_layers(Call *call, ImageInput *image) {
    const json_t *layers = json_at(call->body, "layers");
    bool sound = !layers || json_is_null(layers) || json_is_array(layers);
    size_t parts = 0;
    for (size_t i = 0; sound && i < json_array_size(layers); i++) {
        ImageLayer *layer = ARRAY_PUSH(call->arena, &image->layers);
        sound = read_strings(call->arena, json_array_get(layers, i), &layer->parts, &(size_t){0}) &&
                layer->parts.count && (parts += layer->parts.count) <= PARTS_MAX;
        EACH (part, layer->parts) {
            sound &= blob_id_valid(slice_of(*part));
        }
    }
    size_t env_bytes = 0;
    return (sound ||
            refuse_as(call, "layers", "must be lists of uploads' ids, 4096 at most in all")) &&
           ((read_strings(call->arena, json_at(call->body, "env"), &image->env, &env_bytes) &&
             env_bytes <= ENV_MAX_BYTES) ||
            refuse_as(call, "env", "must be a list of NAME=value, of 16 KiB at most"));
}

/* A parent counts by its version, so that a new one makes a new version of its child too. */
static bool settle_parent(Call *call, ImageInput *image, const char *provider) {
    if (!*image->parent) {
        return image->layers.count || *image->script ||
               refuse_as(call, "layers", "is needed, unless there is a script");
    }
    if (image->layers.count || image->env.count || !*image->script) {
        return refuse_as(call, "parent", "takes a script, and neither layers nor env");
    }
    const char *version = NULL;
    if (!image_resolve(call->gateway->database, image->parent, provider, call->arena, &version,
                       &call->err)) {
        return error_is(&call->err, ERR_NOT_FOUND) && call_refuse(call, "parent");
    }
    Slice reference = slice_of(image->parent);
    Slice name = slice_split(&reference, '@');
    image->parent = arena_printf(call->arena, "%.*s@%s", SLICE_ARG(name), version);
    return true;
}

static bool check_uploaded(Call *call, const ImageInput *image) {
    EACH (layer, image->layers) {
        EACH (part, layer->parts) {
            if (!blob_renew(&call->gateway->blobs, *part)) {
                fail(&call->err, ERR_NOT_UPLOADED, "%s has not been sent to /v1/uploads", *part);
                return call_refuse(call, "layers");
            }
        }
    }
    return true;
}

static bool begin_build(Call *call, const ImageInput *image, const char *provider) {
    Creation creation;
    const char *session = NULL;
    if (!check_uploaded(call, image) || !call_creation(call, "run", &creation)) {
        return false;
    }
    NewBuild build = {
        .id = creation.id,
        .user = call->caller.user,
        .workflow = WORKFLOW_IMAGE,
        .input = wire_encode_in(call->arena, &WIRE_IMAGE_INPUT, image),
        .title = arena_printf(call->arena, "Image %s@%s", image->name, image->version),
        .provider = provider,
    };
    if (!build_insert(call->gateway->database, &build, call->arena, &session, &call->err)) {
        return false;
    }
    queue_wake(call->gateway->queue, session);
    http_respond_json(call->http, 202,
                      json_pack("{ss ss ss}", "run_id", creation.id, "session_id", session,
                                "version", image->version));
    return true;
}

bool post_image(Call *call) {
    ImageInput image = {0};
    const char *provider = NULL;
    if (!read_reference(call, "name", true, &image.name) ||
        !read_reference(call, "parent", false, &image.parent) || !read_layers(call, &image) ||
        !call_string(call, "script", false, SCRIPT_MAX_BYTES, &image.script) ||
        !call_string(call, "smoke_test", false, SCRIPT_MAX_BYTES, &image.smoke_test) ||
        !call_provider(call, &provider)) {
        return false;
    }
    if (image.layers.count && *provider && !text_equal(provider, "local")) {
        return refuse_as(call, "layers", "are only for the local provider");
    }
    provider = image.layers.count ? "local" : provider;
    if (!settle_parent(call, &image, provider)) {
        return false;
    }
    Digest inputs = sha256(wire_encode_in(call->arena, &WIRE_IMAGE_INPUT, &image));
    image.version = arena_printf(call->arena, "%.*s", IMAGE_VERSION_CHARACTERS,
                                 digest_hex(&inputs, call->arena));
    if (!call_audit(call, "image.requested",
                    json_pack("{ss ss}", "name", image.name, "version", image.version))) {
        return false;
    }
    if (json_is_true(json_at(call->body, "force"))) {
        return begin_build(call, &image, provider);
    }
    if (!image_promote(call->gateway->database, image.name, image.version, provider, &call->err)) {
        return error_is(&call->err, ERR_NOT_FOUND) && begin_build(call, &image, provider);
    }
    http_respond_json(call->http, 200, json_pack("{ss sn}", "version", image.version, "run_id"));
    return true;
}

bool get_images(Call *call) {
    json_t *images = images_select(call->gateway->database, &call->err);
    if (images) {
        call_respond_page(call, "images", images, 0);
    }
    return images != NULL;
}

bool post_image_override(Call *call) {
    PgPool *database = call->gateway->database;
    const char *name = NULL;
    const char *version = NULL;
    if (!read_reference(call, "name", true, &name) ||
        !call_string(call, "version", false, ID_MAX_BYTES, &version)) {
        return false;
    }
    bool unset = !*version || (text_equal(version, NO_IMAGE) && text_equal(name, DEFAULT_IMAGE));
    if (!unset && !image_resolve(database, arena_printf(call->arena, "%s@%s", name, version), "",
                                 call->arena, &version, &call->err)) {
        return error_is(&call->err, ERR_NOT_FOUND) && call_refuse(call, "version");
    }
    return call_audit(call, "image.overridden",
                      json_pack("{ss so}", "name", name, "version", json_text_or_null(version))) &&
           image_override(database, name, *version ? version : NULL, &call->err) &&
           get_images(call);
}
