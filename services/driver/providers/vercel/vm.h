/*
 * The Vercel sandbox that a folder stands for. It is made by a name that only this folder has, so
 * any call may be repeated. Each of its sessions is one incarnation, and leaves a snapshot.
 */
#pragma once

#include "services/driver/providers/vercel/api.h"

#define VM_RECORD_NAME "vercel"

/* What the folder remembers. */
typedef struct {
    const char *name;
    const char *origin;  /* It is made from this snapshot, or from the base if this is empty. */
    const char *session; /* This is the last session that was made ready for commands. */
    int64_t ends_ms;     /* That session ends then. */
    Strings routes;      /* These are that session's public URLs, each as NAME=URL. */
    const char *saved;   /* This is the last snapshot that was handed to a scheduler. */
    const char *saved_session;
    Strings strays; /* No scheduler knows of these snapshots, so none will discard them. */
} VmRecord;
extern const WireType WIRE_VM_RECORD;

typedef struct {
    const VercelApi *api;
    const char *folder;
    VmRecord record;
    json_t *seen; /* This is Vercel's last description: {sandbox, session, routes}. */
    Arena arena;
} Vm;

/* Reads the folder's VmRecord, or begins one. */
bool vm_open(Vm *vm, const VercelApi *api, const char *folder, Error *err);
bool vm_write_record(Vm *vm, Error *err);
void vm_free(Vm *vm);
DEFINE_SCOPED(Vm, vm_free)

/* Leaves in `seen` a running session that no command has used. May be ERR_SANDBOX_LOST. */
bool vm_start(Vm *vm, const json_t *config, Error *err);
/* Returns once its session, if it is this one, has stopped. */
bool vm_stop(Vm *vm, const char *session, Error *err);
/* Stops it. `out->reference` lives in `arena`. */
bool vm_save(Vm *vm, Arena *arena, SaveResult *out, Error *err);
/* Deletes it, and those of its snapshots that were never handed out. */
bool vm_delete(Vm *vm, Error *err);

/* One that is gone already is no error. */
bool vercel_discard(const VercelApi *api, const char *id, Error *err);

#pragma once

#include "common/base/json.h"
#include "services/shared/service.h"

/*
 * The fields that creating a sandbox and updating one share, with the time and the size clamped to
 * the plan. NULL, naming the variable, if one is missing or wrong.
 */
json_t *vm_config_read(const Settings *settings, Error *err);
