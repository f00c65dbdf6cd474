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
/* As a name or a version, this asks for the provider's own image. */
#define NO_IMAGE "none"
#define IMAGE_VERSION_CHARACTERS 16
/* An archive is uploaded in parts of this size. */
#define IMAGE_PART_MAX_BYTES (16 * MIB)

/* NAME or NAME@VERSION, in lower-case letters, digits, dots, hyphens and underscores. */
bool image_reference_valid(Slice reference);
/* What a repository's .outboard/image says, however it was saved; empty if nothing. */
const char *image_reference_read(Slice file, Arena *arena, Error *err);

typedef struct {
    Strings parts; /* These blobs together are one uncompressed tar. */
} ImageLayer;

typedef struct {
    const char *name;
    const char *version;
    ARRAY(ImageLayer) layers;
    Strings env; /* Each is NAME=value. */
    /* If this is set, it is the NAME@VERSION to build on, in place of layers. */
    const char *parent;
    const char *script;
    const char *smoke_test;
} ImageInput;
extern const WireType WIRE_IMAGE_INPUT;

#define PULL_OWED "owed"
#define PULL_DONE "done"
#define PULL_DISCARDING "discarding" /* What a failed pull has left is being removed. */
#define PULL_FAILED "failed"

/* What a sandbox was made from. */
typedef struct {
    const char *snapshot_id; /* It is empty if there was nothing but the provider's own image. */
    const char *reference;
    const char *image;      /* This is NAME@VERSION, or empty. */
    const char *commit;     /* A prebuild has checked this out. */
    const char *setup;      /* The prebuild has run the set-up with this hash. */
    Strings reached;        /* That set-up reached these hosts. */
    const char *toolchains; /* It reported these. */
    const char *pull_name;  /* This is the dev container's image, if it was to be pulled. */
    const char *pull;       /* This says how far that has come. */
} Template;
extern const WireType WIRE_TEMPLATE;

/* The id under which a repository's prebuilds are asked for. An empty `provider` means any. */
const char *prebuild_id(const char *repo, const char *provider, Arena *arena);
