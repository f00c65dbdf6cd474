/*
 * The Vercel sandbox that a folder stands for. It is made by a name that only this folder has, so
 * any call may be repeated. Each of its sessions is one incarnation, and leaves a snapshot.
 */
#pragma once

#include "services/driver/providers/vercel/api.h"

#define DEED_NAME "vercel"

/* What the folder remembers. */
typedef struct {
    const char *name;
    const char *origin;  /* the snapshot that it is made from, unless that is the base */
    const char *session; /* the last that was made ready for commands */
    int64_t ends_ms;     /* of that session */
    Strings routes;      /* of that session, as variables for commands: NAME=URL */
    const char *saved;   /* the last snapshot that was handed to a scheduler */
    const char *saved_session;
    Strings strays; /* snapshots that no scheduler knows of, and so none will discard */
} Deed;
extern const WireType WIRE_DEED;

typedef struct {
    const Api *api;
    const char *folder;
    Deed deed;
    json_t *seen; /* Vercel's last word on it: {sandbox, session, routes} */
    Arena arena;
} Vm;

/* Reads the folder's Deed, or begins one. */
bool vm_open(Vm *vm, const Api *api, const char *folder, Error *err);
bool vm_record(Vm *vm, Error *err);
void vm_free(Vm *vm);
DEFINE_SCOPED(Vm, vm_free)

/* Leaves in `seen` a running session that no command has used. May be ERR_SANDBOX_LOST. */
bool vm_start(Vm *vm, const json_t *terms, Error *err);
/* Returns once its session, if it is this one, has stopped. */
bool vm_stop(Vm *vm, const char *session, Error *err);
/* Stops it. `out->reference` lives in `arena`. */
bool vm_save(Vm *vm, Arena *arena, SaveResult *out, Error *err);
/* Deletes it, and those of its snapshots that were never handed out. */
bool vm_delete(Vm *vm, Error *err);

/* One that is gone already is no error. */
bool vercel_discard(const Api *api, const char *id, Error *err);
