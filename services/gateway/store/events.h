/* Sessions' event logs, and what their events refer to. */
#pragma once

#include "proto/messages/live.h"
#include "services/gateway/store/rows.h"

/* Reads the events after `seq`: at most `limit`, and fewer if they are large, but at least one. */
bool events_select(Db db, const char *session, int64_t seq, int64_t limit, int64_t max_bytes,
                   LiveEvents *out);
/* Finds the last event of a type, which may mean reading the whole log. It is empty for none. */
bool event_select_last(Db db, const char *session, const char *type, const char **json);
/* Finds where a run's events begin. If the run is not in the log yet, the log's end will do. */
bool events_before_run(Db db, const char *session, const char *run, int64_t *seq);
/* These fail as ERR_NOT_FOUND unless an event of the session names that blob. */
bool events_name_picture(Db db, const char *session, const char *blob);
bool events_name_patch(Db db, const char *session, const char *blob);
