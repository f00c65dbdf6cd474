/* The guest's state, and its commands. */
#pragma once

#include "common/io/file.h"
#include "common/io/mux.h"
#include "services/guest/keeper.h"
#include "services/guest/watchdog.h"

typedef struct {
    Socket *driver; /* NULL while none is connected */
    Fiber *driver_fiber;
    Mux *mux; /* to that driver, if it takes streams */
    int64_t epoch;
    List commands;
    List consoles; /* the commands that are joined to streams */
    Watchdog *watchdog;
    FiberGroup fibers;
} Guest;

typedef struct Command Command;

/* Dropped if no driver is connected. */
void guest_send(Guest *guest, const GuestFrame *frame);

/* NULL if there is none of that id. */
Command *command_find(Guest *guest, const char *id);
/* The command of that id, made if need be; NULL if too many are kept. */
Command *command_open(Guest *guest, const char *id, Error *err);
bool command_was_run(const Command *command);

/* A failure here is reported by command_run. */
void command_add_input(Command *command, Slice bytes);
/* Starts it, or attaches to it if it has been run. Either way, its exit is sent when it comes. */
bool command_run(Command *command, const CommandSpec *spec, Error *err);
void command_kill(Command *command);
bool command_read_spool(Command *command, int64_t offset, Buf *into, Error *err);
void command_release(Command *command);

/* Releases what a driver that has gone cannot come back for. */
void commands_drop_transient(Guest *guest);
/* An Accusation, whose argument is the guest. */
bool commands_accuse(void *arg, int64_t family, const char *limit);
/* Collects every child that has ended. As PID 1, the guest inherits all orphans. */
void commands_reap(Guest *guest);
