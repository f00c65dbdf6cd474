/* Where sandboxes can run. */
#pragma once

#include "common/base/slice.h"

/* Each one's name in SANDBOX_PROVIDER, and its Provider in services/driver/providers. */
#define EACH_PROVIDER(ROW)         \
    ROW("local", LOCAL_PROVIDER)   \
    ROW("vercel", VERCEL_PROVIDER) \
    ROW("kubernetes", KUBERNETES_PROVIDER)

#define PROVIDER_AS_WORD(name, provider) " " name
/* Separated by spaces. */
#define PROVIDER_NAMES (&EACH_PROVIDER(PROVIDER_AS_WORD)[1])

/* The provider, or NULL, that can open this one's snapshots and isolates a sandbox no less. */
static inline const char *provider_successor(const char *name) {
    return text_equal(name, "local") ? "kubernetes" : NULL;
}

/* These make a sandbox's mounts themselves, so it can have any image, or a read-only workspace. */
static inline bool provider_uses_bubblewrap(const char *name) {
    return slice_is_among(slice_of(name), "local kubernetes");
}
