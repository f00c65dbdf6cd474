/* The routes of base images and prebuilds. */
#include "services/gateway/app/templates.h"
#include "services/gateway/routes/handlers.h"
#include "services/shared/repo.h"

#include <string.h>

#define SCRIPT_MAX_BYTES (64 * KIB)
#define ENV_MAX_BYTES (16 * KIB)
#define PARTS_MAX 4096
#define REPO_MAX_BYTES (4 * KIB)

bool post_upload(Call *call) {
    if (!http_read_body(call->http, IMAGE_PART_MAX_BYTES)) {
        return true;
    }
    const char *id = blob_save(&call->gateway->blobs, buf_slice(&call->http->message.body),
                               call->arena, call->err);
    return id && respond_json(call, 201, json_pack("{ss}", "id", id));
}

static bool read_reference(Call *call, const char *field, bool is_name, const char **out) {
    if (!field_string(call->body, field, is_name, KIB, out)) {
        return false;
    }
    Slice reference = slice_of(*out);
    bool reserved = is_name && (slice_contains(reference, S("@")) || slice_is(reference, NO_IMAGE));
    if (reference.len != 0 && (!image_reference_valid(reference) || reserved)) {
        return refuse(call->ctx, field,
                      "must be an image's name, in lower-case letters, digits, ., - and _");
    }
    return true;
}

static bool read_layers(Call *call, ImageInput *image) {
    const json_t *layers = field_at(call->body, "layers");
    bool sound = !layers || json_is_array(layers);
    size_t parts = 0;
    for (size_t i = 0; sound && i < json_array_size(layers); i++) {
        ImageLayer *layer = ARRAY_PUSH(call->arena, &image->layers);
        sound = strings_read(call->arena, json_array_get(layers, i), PARTS_MAX - parts,
                             &layer->parts) &&
                layer->parts.count;
        parts += layer->parts.count;
        EACH (part, layer->parts) {
            sound &= blob_id_valid(slice_of(*part));
        }
    }
    if (!sound) {
        return refuse(call->ctx, "layers", "must be lists of uploads' ids, 4096 at most in all");
    }
    sound = strings_read(call->arena, field_at(call->body, "env"), ENV_MAX_BYTES, &image->env);
    size_t env_bytes = 0;
    EACH (variable, image->env) {
        env_bytes += strlen(*variable);
    }
    if (!sound || strings_have(image->env, "") || env_bytes > ENV_MAX_BYTES) {
        return refuse(call->ctx, "env", "must be a list of NAME=value, of 16 KiB at most");
    }
    return true;
}

bool post_image(Call *call) {
    ImageInput image = {0};
    const char *provider = NULL;
    if (!read_reference(call, "name", true, &image.name) ||
        !read_reference(call, "parent", false, &image.parent) || !read_layers(call, &image) ||
        !field_string(call->body, "script", false, SCRIPT_MAX_BYTES, &image.script) ||
        !field_string(call->body, "smoke_test", false, SCRIPT_MAX_BYTES, &image.smoke_test) ||
        !field_provider(call->body, &provider)) {
        return false;
    }
    bool force = json_is_true(field_at(call->body, "force"));
    const char *session = NULL;
    if (!image_request(call->ctx, call->made.id, &image, provider, force, &session)) {
        return false;
    }
    if (!session) {
        return respond_json(call, 200, json_pack("{ss sn}", "version", image.version, "run_id"));
    }
    return respond_json(call, 202,
                        json_pack("{ss ss ss}", "run_id", call->made.id, "session_id", session,
                                  "version", image.version));
}

bool get_images(Call *call) {
    return respond_list(call, "images", images_select(call->db));
}

bool post_image_override(Call *call) {
    const char *name = NULL;
    const char *version = NULL;
    return read_reference(call, "name", true, &name) &&
           field_string(call->body, "version", false, ID_MAX_BYTES, &version) &&
           image_pin(call->ctx, name, version) && get_images(call);
}

bool post_prebuild(Call *call) {
    Gateway *gateway = call->gateway;
    StoredPrebuild prebuild = {0};
    int64_t every_s = -1;
    if (!field_string(call->body, "repo", true, REPO_MAX_BYTES, &prebuild.repo) ||
        !field_provider(call->body, &prebuild.provider) ||
        !field_int(call->body, "every_s", (Range){0, INT32_MAX}, &every_s)) {
        return false;
    }
    prebuild.repo =
        repo_resolve(slice_of(prebuild.repo), gateway->settings, call->arena, call->err);
    if (!prebuild.repo) {
        return blame(call->ctx, "repo");
    }
    const char *session = NULL;
    return prebuild_request(call->ctx, call->made.id, &prebuild, every_s, &session) &&
           respond_json(call, 202,
                        json_pack("{ss ss ss}", "run_id", call->made.id, "session_id", session,
                                  "id", prebuild.id));
}

bool get_prebuilds(Call *call) {
    return respond_list(call, "prebuilds", prebuilds_select(call->db));
}

bool delete_prebuild(Call *call) {
    return call_audit(call, "prebuild.deleted", json_pack("{ss}", "id", call->id)) &&
           prebuild_delete(call->db, call->id) && respond_deleted(call, "id", call->id);
}
