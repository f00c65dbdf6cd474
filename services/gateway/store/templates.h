/* Base images and prebuilds, as in store.h. */
#pragma once

#include "services/gateway/store/store.h"

typedef struct {
    const char *id; /* of the run, and with another prefix of its session */
    const char *user;
    const char *workflow;
    Slice input;
    const char *title;
    const char *repo; /* may be empty, as may `provider` */
    const char *provider;
} NewBuild;

/* Makes a session that is archived from the start, and its one run. A repeat does nothing. */
bool build_insert(PgPool *database, const NewBuild *build, Arena *arena, const char **session,
                  Error *err);

/* These return an array of JSON objects, as the API lists them; NULL on failure. */
json_t *images_select(PgPool *database, Error *err);
json_t *prebuilds_select(PgPool *database, Error *err);

/* The version that NAME or NAME@VERSION stands for just now. `provider` may be empty. */
bool image_resolve(PgPool *database, const char *reference, const char *provider, Arena *arena,
                   const char **version, Error *err);
/* Makes a version the newest again. Fails as ERR_NOT_FOUND if it has not been built. */
bool image_promote(PgPool *database, const char *name, const char *version, const char *provider,
                   Error *err);
/* NULL goes back to using the newest. */
bool image_override(PgPool *database, const char *name, const char *version, Error *err);

typedef struct {
    const char *id;
    const char *repo;
    const char *provider;
    const char *user;
    int64_t due_ms;
} StoredPrebuild;
typedef ARRAY(StoredPrebuild) StoredPrebuilds;

/* Registers it, unless it is. `every_s` is 0 for no schedule, and negative to leave that as it is.
 */
bool prebuild_register(PgPool *database, const StoredPrebuild *prebuild, int64_t every_s,
                       Error *err);
/* Notes the build that was begun for it, and sets its next time, unless that has changed since. */
bool prebuild_begun(PgPool *database, const StoredPrebuild *prebuild, const char *run, Error *err);
/* Some whose time has come, and that are not being built. */
bool prebuilds_due(PgPool *database, Arena *arena, StoredPrebuilds *out, Error *err);
/* Makes those of a repository due now, and counts them. */
bool prebuilds_make_due(PgPool *database, const char *repo, int *count, Error *err);
/* Sessions stop using its snapshots at once. */
bool prebuild_delete(PgPool *database, const char *id, Error *err);
