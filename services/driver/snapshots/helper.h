/* One run of the snapshot helper, confined by bubblewrap to the folders that it is given. */
#pragma once

#include "common/io/socket.h"
#include "services/driver/snapshots/snapshots.h"

/* A zeroed one may be stopped. */
typedef struct {
    Process *process;
    Socket *channel;
    Socket *errors;
    Buf input;
} Helper;

/* `mounts` are bubblewrap's arguments for HELPER_FILES_PATH. */
bool helper_start(Helper *helper, const Snapshots *snapshots, const char *task, Strings mounts,
                  Error *err);
/* Returns once it has ended. */
void helper_stop(Helper *helper);
DEFINE_SCOPED(Helper, helper_stop)

/* If the helper has failed, these give its reason. One fiber at a time may use them. */
bool helper_send(Helper *helper, const Note *note, Error *err);
const Note *helper_receive(Helper *helper, Arena *arena, Error *err);
/* The next note, which must be of this kind. */
const Note *helper_expect(Helper *helper, NoteKind kind, Arena *arena, Error *err);
/* Waits for the helper to end well, once it has said DONE. */
bool helper_finish(Helper *helper, Error *err);

bool fail_helper_nonsense(Error *err);
