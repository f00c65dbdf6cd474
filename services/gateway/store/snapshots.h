/* Snapshots, which include base images and prebuilds. One that has expired counts as absent. */
#pragma once

#include "services/gateway/store/rows.h"

typedef struct {
    const char *id;
    const char *session;
    const char *kind;
    int64_t turn;
    const char *reference;
    Slice state;
} StoredSnapshot;

bool snapshot_select(Db db, const char *id, StoredSnapshot *out);
bool snapshot_select_turn(Db db, const char *session, int64_t turn, StoredSnapshot *out);
/* Returns it as the API shows it. */
json_t *snapshot_show(Db db, const char *id);
/*
 * Lists a session's snapshots likewise, newest first. If `session` is NULL, it lists
 * those that users took, in the sessions that `user` is in or, if that is NULL too, in all.
 */
json_t *snapshots_select(Db db, const char *session, const char *user, ListPage *page);
/* Makes it expire now. */
bool snapshot_delete(Db db, const char *id);

typedef struct {
    const char *id; /* This is the run's id, from which its session's follows. */
    const char *user;
    const char *workflow;
    Slice input;
    const char *title;
    const char *repo; /* It may be empty, as may `provider`. */
    const char *provider;
} NewBuild;

/* Makes a session that is archived from the start, and its one run. A repeat does nothing. */
bool build_insert(Db db, const NewBuild *build, const char **session);

/* These return an array of JSON objects, as the API lists them; NULL on failure. */
json_t *images_select(Db db);
json_t *prebuilds_select(Db db);

/* Finds the version that NAME or NAME@VERSION stands for just now. `provider` may be empty. */
const char *image_resolve(Db db, const char *reference, const char *provider);
/* Makes a version the newest again. Fails as ERR_NOT_FOUND if it has not been built. */
bool image_promote(Db db, const char *name, const char *version, const char *provider);
/* NULL goes back to using the newest. */
bool image_override(Db db, const char *name, const char *version);

typedef struct {
    const char *id;
    const char *repo;
    const char *provider;
    const char *user;
    int64_t due_ms;
} StoredPrebuild;
typedef ARRAY(StoredPrebuild) StoredPrebuilds;

/*
 * Registers it, unless it is. `every_s` is 0 for no schedule, and negative to leave that as it is.
 */
bool prebuild_register(Db db, const StoredPrebuild *prebuild, int64_t every_s);
/* Notes the build that was begun for it, and sets its next time, unless that has changed since. */
bool prebuild_begun(Db db, const StoredPrebuild *prebuild, const char *run);
/* Lists some prebuilds whose time has come, and that are not being built. */
bool prebuilds_due(Db db, StoredPrebuilds *out);
/* Makes those of a repository due now, and counts them. */
bool prebuilds_make_due(Db db, const char *repo, int *count);
/* Sessions stop using its snapshots at once. */
bool prebuild_delete(Db db, const char *id);
