/* Which session works on which issue or pull request, and as whom. */
#pragma once

#include "services/gateway/store/store.h"

#define THREAD_ISSUE "issue"
#define THREAD_OURS "ours"     /* a pull request that the session opened; Postgres notes those */
#define THREAD_THEIRS "theirs" /* or anybody else's */

/* Owns what is done for those who have no account here. */
#define FORGE_USER "usr_forge"

typedef struct {
    const char *repo;
    int64_t number;
} ThreadName;

typedef struct {
    const char *session; /* NULL if it has none that is unarchived */
    bool ours;
} ForgeThread;

/* The form that the tables have a repository's name in. */
const char *thread_key(const char *repo, Arena *arena);

bool thread_select(PgPool *database, ThreadName name, Arena *arena, ForgeThread *out, Error *err);
bool thread_insert(PgPool *database, ThreadName name, const char *session, const char *kind,
                   Error *err);
/* Gives `successor` the pull requests of `session` too. Being the newer, it is the one selected. */
bool threads_inherit(PgPool *database, const char *successor, const char *session, Error *err);
/* `*finished` gets its unarchived sessions that now have no open pull request. */
bool thread_set_closed(PgPool *database, ThreadName name, bool closed, Arena *arena,
                       Strings *finished, Error *err);
/* Counts an attempt to fix a commit's checks, unless there have been `most`. A repeat is free. */
bool thread_allow_fix(PgPool *database, ThreadName name, const char *commit, int64_t most,
                      bool *allowed, Error *err);
/* Whether any pull request that a session has opened in the repository is still open. */
bool threads_any_ours(PgPool *database, const char *repo, bool *any, Error *err);
bool threads_rename(PgPool *database, const char *former_repo, const char *repo, Error *err);

/*
 * The user who has signed in with that GitHub account, or else FORGE_USER. `*user` is NULL if that
 * one is disabled, or only a viewer.
 */
bool forge_user_select(PgPool *database, const char *account, Arena *arena, const char **user,
                       Error *err);
/* A session, archived from the start, for the runs that only ask a forge something. */
bool inquiry_session_open(PgPool *database, Arena *arena, const char **session, Error *err);
