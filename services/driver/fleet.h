/*
 * The sandboxes of one driver folder:
 *
 *   sandboxes/ID/   its files and journals, for good
 *   running/ID      its incarnation, while it may be running; the next driver adopts these
 */
#pragma once

#include "common/base/map.h"
#include "proto/sandbox_jobs.h"
#include "services/driver/providers/provider.h"

typedef struct {
    const Provider *provider;
    void *host;
    const char *folder;
    size_t capacity;
    Map by_id;
    List by_last_use;
    Lock changing; /* held to start or stop one */
} Fleet;

/* A running sandbox. */
typedef struct {
    Fleet *fleet;
    ListNode node;
    char *id;
    int64_t incarnation;
    Machine *machine;
    size_t users; /* the fleet is one, for as long as it lists it */
} Sandbox;

/* Fills in a zeroed Fleet, and adopts what is running. Borrows `folder`. */
bool fleet_open(Fleet *fleet, const Settings *settings, const char *folder, Error *err);
/* Leaves the sandboxes running for the next driver, unless `stop_all`. */
void fleet_close(Fleet *fleet, bool stop_all);

const char *fleet_sandbox_folder(const Fleet *fleet, const char *id, Arena *arena);

/* Starts it unless it runs. At capacity, the longest idle is stopped; its files stay. */
bool fleet_start(Fleet *fleet, const SandboxTarget *last_known, int64_t *incarnation, Error *err);
/* Stops that incarnation, if it runs. */
void fleet_stop(Fleet *fleet, const SandboxTarget *target);

/* NULL unless that very incarnation is running. */
Sandbox *fleet_use(Fleet *fleet, const SandboxTarget *target);
void sandbox_put_back(Sandbox *sandbox);
DEFINE_OWNED(Sandbox, sandbox_put_back)
