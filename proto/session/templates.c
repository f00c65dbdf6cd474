#include "proto/session/templates.h"

#include "common/base/config.h"
#include "common/blob/blob.h"
#include "common/crypto/hash.h"

#include <ctype.h>

#define NAME_MAX_BYTES 64

static const WireField LAYER_FIELDS[] = {
    FIELD("parts", ImageLayer, parts, .valid = blob_id_valid),
};
static const WireType WIRE_LAYER = WIRE_TYPE(ImageLayer, LAYER_FIELDS);

static const WireField IMAGE_FIELDS[] = {
    FIELD("name", ImageInput, name),
    FIELD("version", ImageInput, version),
    ARRAY_FIELD("layers", ImageInput, layers, WIRE_LAYER),
    FIELD("env", ImageInput, env),
    FIELD("parent", ImageInput, parent),
    FIELD("script", ImageInput, script),
    FIELD("smoke_test", ImageInput, smoke_test),
};
const WireType WIRE_IMAGE_INPUT = WIRE_TYPE(ImageInput, IMAGE_FIELDS);

static const WireField TEMPLATE_FIELDS[] = {
    FIELD("snapshot_id", Template, snapshot_id),
    FIELD("reference", Template, reference),
    FIELD("image", Template, image),
    FIELD("commit", Template, commit),
    FIELD("setup", Template, setup),
    FIELD("reached", Template, reached),
    FIELD("toolchains", Template, toolchains),
    FIELD("pull_name", Template, pull_name),
    FIELD("pull", Template, pull),
};
const WireType WIRE_TEMPLATE = WIRE_TYPE(Template, TEMPLATE_FIELDS);

static bool part_valid(Slice part) {
    for (size_t i = 0; i < part.len; i++) {
        if (isupper((unsigned char)part.data[i])) {
            return false;
        }
    }
    return part.len && part.len <= NAME_MAX_BYTES && slice_is_word(part, "._-");
}

bool image_reference_valid(Slice reference) {
    bool versioned = slice_contains(reference, S("@"));
    return part_valid(slice_split(&reference, '@')) && (!versioned || part_valid(reference));
}

const char *image_reference_read(Slice file, Arena *arena, Error *err) {
    SCOPED(Buf) found = {0};
    while (file.len) {
        Slice line = slice_split(&file, '\n');
        line = config_clean(slice_split(&line, '#'));
        if (line.len && found.len) {
            return fail_null(err, ERR_INVALID, ".outboard/image names more than one image");
        }
        for (size_t i = 0; i < line.len; i++) {
            buf_add_byte(&found, (char)tolower((unsigned char)line.data[i]));
        }
    }
    if (found.len && !image_reference_valid(buf_slice(&found))) {
        return fail_null(
            err, ERR_INVALID,
            ".outboard/image must hold, in UTF-8, the NAME or NAME@VERSION of an image made by "
            "`outboard base build`; Outboard does not pull from registries");
    }
    return arena_text(arena, buf_slice(&found));
}

const char *prebuild_id(const char *repo, const char *provider, Arena *arena) {
    return id_make(arena, "pre", sha256(slice_of(arena_printf(arena, "%s %s", provider, repo))));
}
