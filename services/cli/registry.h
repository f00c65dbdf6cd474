/* Pulls an image with skopeo, under the logins that Docker or Podman has on this machine. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

#define REGISTRY_PREFIX "docker://"

typedef struct {
    const char *folder;
    const char *archive; /* This OCI archive lies in that temporary folder. */
} PulledImage;

bool registry_pull(const char *name, Arena *arena, PulledImage *out, Error *err);
void pulled_image_remove(PulledImage *image);
DEFINE_SCOPED(PulledImage, pulled_image_remove)
