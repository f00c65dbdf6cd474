/* Many sessions, and many clients. */
#pragma once

#include "tests/bench/talker.h"

/* One that has had so many turns, and sleeps. */
const char *sleeper_new(int turns);

/* Asks for a session's event stream, and reads nothing. Returns the socket. */
int watcher_connect(const char *session, int64_t after);
/* Opens them all at once, on the first `count` of history_copy's sessions, at their `last_seq`. */
void watchers_connect(int count, int64_t last_seq);
/* How many event streams the gateway has open. */
int watchers_counted(void);

/* Has the model say `talker.tokens` to a session, and adds how old each was when it was seen. */
void tokens_watch(const char *session, Samples *ages);
