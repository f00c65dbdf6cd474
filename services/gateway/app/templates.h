/* Building base images and prebuilds. Each build is the one run of a session of its own. */
#pragma once

#include "services/gateway/core/context.h"
#include "services/gateway/store/snapshots.h"

/*
 * Makes this version of an image the newest, and sets `image->version`. If the version has not been
 * built, or with `force`, it starts a build and sets `*session`.
 */
bool image_request(Context *ctx, const char *run, ImageInput *image, const char *provider,
                   bool force, const char **session);
/* Has sessions use that version of an image, or the newest again if it is empty. */
bool image_pin(Context *ctx, const char *name, const char *version);

/* Registers a repository's prebuild, sets its id and starts a build. See prebuild_register. */
bool prebuild_request(Context *ctx, const char *run, StoredPrebuild *prebuild, int64_t every_s,
                      const char **session);
/* Starts the builds whose time has come. Any number of gateways may do this at once. */
bool prebuilds_begin_due(Context *ctx);
