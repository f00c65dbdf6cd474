/* What new sandboxes start from: base images, and repositories' prebuilds. Both are snapshots. */
#pragma once

#include "common/wire/wire.h"

#define SNAPSHOT_IMAGE "image"
#define SNAPSHOT_PREBUILD "prebuild"

/* The workflows that build them, each in a session of its own. */
#define WORKFLOW_IMAGE "image"
#define WORKFLOW_PREBUILD "prebuild"

/* The image of a repository that names none. Until one is built, that is the provider's own. */
#define DEFAULT_IMAGE "default"
/* As a name or a version, asks for the provider's own. */
#define NO_IMAGE "none"
#define IMAGE_VERSION_CHARACTERS 16
/* An archive is uploaded in parts of this size. */
#define IMAGE_PART_MAX_BYTES (16 * MIB)

/* NAME or NAME@VERSION, in lower-case letters, digits, dots, hyphens and underscores. */
bool image_reference_valid(Slice reference);
/* What a repository's .outboard/image says, however it was saved; empty if nothing. */
const char *image_reference_read(Slice file, Arena *arena, Error *err);

typedef struct {
    Strings parts; /* blobs that together are one uncompressed tar */
} ImageLayer;

typedef struct {
    const char *name;
    const char *version;
    ARRAY(ImageLayer) layers;
    Strings env;        /* each NAME=value */
    const char *parent; /* NAME@VERSION of an image to build on, in place of layers */
    const char *script;
    const char *smoke_test;
} ImageInput;
extern const WireType WIRE_IMAGE_INPUT;

/* What a sandbox was made from. */
typedef struct {
    const char *snapshot_id; /* empty for nothing but the provider's own image */
    const char *reference;
    const char *image;  /* NAME@VERSION, or empty */
    const char *commit; /* for a prebuild: the one that it has checked out */
    const char *setup;  /* and the object id of the set-up script that it has run */
    Strings reached;    /* That script reached these hosts. */
} Template;
extern const WireType WIRE_TEMPLATE;
