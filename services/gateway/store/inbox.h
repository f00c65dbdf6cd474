/* Sessions as a person's list of things to attend to, and who has looked at them. */
#pragma once

#include "services/gateway/store/sessions.h"

/* How long somebody counts as watching, after they last said so. */
#define PRESENCE_S 25

typedef struct {
    const char *reader;
    const char *member; /* only those that this user has a standing in; NULL for all */
    bool archived;
    bool waiting;   /* only those that wait for an answer which the reader may give */
    Slice search;   /* in the title, the repository or the branch; may be empty */
    int64_t before; /* a place */
    int64_t limit;
} InboxQuery;

typedef struct {
    StoredSession session;
    int64_t place;
    const char *status; /* of the work under way, or else of the last; empty before any */
    int64_t active_ms;
    bool unread;
    bool matches; /* the search, which Postgres can only narrow down */
} InboxEntry;
typedef ARRAY(InboxEntry) InboxEntries;

/* Those that were last given work come first. */
bool inbox_select(Db db, const InboxQuery *query, InboxEntries *out);

/* Marks the session read, and returns the others who are watching it. */
json_t *presence_record(Db db, const char *session, const char *user, bool stays);
