/*
 * Which session works on which thread, and the webhooks that are owed something. The tables were
 * named when only forges had threads; their column `repo` holds thread_index_key's text for a
 * thread of any source.
 */
#pragma once

#include "proto/messages/thread.h"
#include "services/gateway/store/rows.h"

#define THREAD_ISSUE "issue" /* It is any thread but a pull request. */
#define THREAD_OURS "ours"   /* The session opened this pull request. The scheduler notes those. */
#define THREAD_THEIRS "theirs" /* Somebody else opened this pull request. */
#define THREAD_REVIEW "review" /* The session only reviews it, and gets none of its comments. */

/* This user owns what is done for those who have no account here. */
#define WEBHOOK_USER "usr_forge"
/* A claim keeps other gateways off for this long. */
#define DELIVERY_CLAIM_MS (10 * SECOND_MS)

typedef struct {
    const char *session; /* It is NULL if the thread has none that is unarchived. */
    bool ours;
    const char *read_to; /* A connector has given the session the thread up to this message. */
} ThreadSession;

bool thread_select(Db db, ThreadRef thread, ThreadSession *out);
bool thread_insert(Db db, ThreadRef thread, const char *session, const char *kind);
bool thread_note_read(Db db, ThreadRef thread, const char *session, const char *message);
/* Says whether it has a session or a delivery that is owed, or a held request of that account's. */
bool thread_is_active(Db db, ThreadRef thread, const char *account, bool *out);
/* Gives `successor` the pull requests of `session` too. Being the newer, it is the one selected. */
bool threads_inherit(Db db, const char *successor, const char *session);
/* `*finished` gets the thread's unarchived sessions that now have no open pull request. */
bool thread_set_closed(Db db, ThreadRef thread, bool closed, Strings *finished);
/* Each kind of fix is counted apart. These go before the commit in what is stored. */
#define FIX_OF_CHECKS ""
#define FIX_OF_CONFLICT "conflict:"
/* Counts an attempt to fix a commit's checks, unless there have been `most`. A repeat is free. */
bool thread_allow_fix(Db db, ThreadRef thread, const char *kind, const char *commit, int64_t most,
                      bool *allowed);

/* These two take only the source and the place from their threads. */

/* Lists the newest hundred of Outboard's open pull requests in the place of `beside`. */
bool threads_list_ours(Db db, ThreadRef beside, Strings *numbers);
bool threads_rename(Db db, ThreadRef former, ThreadRef now);

/* Finds the name that a repository had in its last webhook. It leaves `*repo` alone if none came.
 */
bool forge_repo_select(Db db, const char *id, const char **repo);
/* Another repository that had this name is forgotten, so that it takes no threads away later. */
bool forge_repo_put(Db db, const char *id, const char *repo);

/*
 * Finds the user who has signed in with that account, or else WEBHOOK_USER. It leaves `*user` alone
 * if that user is inactive, or only a viewer. Unless `server` is empty, the account must be of that
 * one.
 */
bool sender_user_select(Db db, const char *source, const char *server, const char *account,
                        const char **user);

/* Finds or makes the session, archived from the start, whose runs only ask a source something. */
bool inquiry_session_open(Db db, const char **session);

typedef struct {
    Slice occasion; /* It is a repeat if this has been stored before. */
    const char
        *given_id;     /* It is also one if the source has sent this id before. It may be NULL. */
    ThreadRef thread;  /* A thread's deliveries are worked one at a time, in order. */
    const char *batch; /* Those that have the same one are worked together. It may be NULL. */
    Slice body;
} NewDelivery;

/* `*fresh` is false for a repeat. */
bool delivery_insert(Db db, const NewDelivery *delivery, bool *fresh);

typedef struct {
    const char *id; /* It is NULL if none is due. */
    int64_t failures;
    Slices bodies; /* There is one for each delivery in its batch. */
} ClaimedDelivery;

bool delivery_claim(Db db, ClaimedDelivery *out);
bool delivery_extend_claim(Db db, const char *id, int64_t ms);
/* `run` may be NULL. */
bool delivery_finish(Db db, const char *id, const char *outcome, const char *run);
/* Counts a failure, and has it tried again later. */
bool delivery_postpone(Db db, const ClaimedDelivery *delivery, int64_t wait_ms);
/* Forgets some of those that are too old for a source to send again. */
bool deliveries_prune(Db db);
