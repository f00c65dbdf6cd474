/*
 * Which session works on which thread, and as whom. The tables were named when only forges had
 * threads; their column `repo` holds thread_index_key's text for a thread of any source.
 */
#pragma once

#include "proto/messages/thread.h"
#include "services/gateway/store/rows.h"

#define THREAD_ISSUE "issue" /* It is any thread but a pull request. */
#define THREAD_OURS "ours"   /* The session opened this pull request. The scheduler notes those. */
#define THREAD_THEIRS "theirs" /* Somebody else opened this pull request. */

/* This user owns what is done for those who have no account here. */
#define WEBHOOK_USER "usr_forge"

typedef struct {
    const char *session; /* It is NULL if the thread has none that is unarchived. */
    bool ours;
} ThreadSession;

bool thread_select(Db db, ThreadRef thread, ThreadSession *out);
bool thread_insert(Db db, ThreadRef thread, const char *session, const char *kind);
/* Gives `successor` the pull requests of `session` too. Being the newer, it is the one selected. */
bool threads_inherit(Db db, const char *successor, const char *session);
/* `*finished` gets the thread's unarchived sessions that now have no open pull request. */
bool thread_set_closed(Db db, ThreadRef thread, bool closed, Strings *finished);
/* Counts an attempt to fix a commit's checks, unless there have been `most`. A repeat is free. */
bool thread_allow_fix(Db db, ThreadRef thread, const char *commit, int64_t most, bool *allowed);

/* These two take only the source and the place from their threads. */

/* Says whether any pull request that a session has opened there is still open. */
bool threads_any_ours(Db db, ThreadRef beside, bool *any);
bool threads_rename(Db db, ThreadRef former, ThreadRef now);

/*
 * Finds the user who has signed in with that account, or else WEBHOOK_USER. It leaves `*user` alone
 * if that user is inactive, or only a viewer.
 */
bool sender_user_select(Db db, const char *source, const char *account, const char **user);

/* Finds or makes the session, archived from the start, whose runs only ask a source something. */
bool inquiry_session_open(Db db, const char **session);
