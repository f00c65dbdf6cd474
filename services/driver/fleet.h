/*
 * The sandboxes of one driver folder:
 *
 *   sandboxes/ID/   its files and journals, until a scheduler says that they may go
 *   running/ID      its incarnation, while it may be running; the next driver adopts these
 *   gates/ID        its network policy and sealed secrets, for as long
 *   reports/        the broker's decisions, until they are in their sessions' logs
 */
#pragma once

#include "common/base/map.h"
#include "common/io/fiber.h"
#include "proto/messages/inventory.h"
#include "proto/messages/sandbox_jobs.h"
#include "services/driver/breaker.h"
#include "services/driver/providers/provider.h"

typedef struct {
    const Provider *provider;
    void *host;
    Broker *broker;
    const char *folder;
    size_t capacity;
    Map by_id;
    List by_last_use;
    Map claims; /* the ids of those being started, stopped, saved or removed */
    Cond claim_released;
    Breaker breaker;
    List stranded;
} Fleet;

/* A stopped sandbox that could not be saved. */
typedef struct {
    ListNode node;
    char *id;
    bool hopeful; /* another try might work */
} Stranded;

/* A running sandbox. */
typedef struct {
    Fleet *fleet;
    ListNode node;
    char *id;
    int64_t incarnation;
    Machine *machine;
    size_t users; /* the fleet is one, for as long as it lists it */
    /* Previews, terminals and transfers: how many are open, and when one last was (monotonic). */
    size_t visitors;
    int64_t direct_use_ms;
    Gate *gate;
    /* For a provider that confines: whether it has, and as of which of the gate's changes. */
    bool confined;
    int64_t confined_at;
    Lock confining;
} Sandbox;

/* Fills in a zeroed Fleet, and adopts what is running. Borrows the rest. */
bool fleet_open(Fleet *fleet, const Settings *settings, const BlobStore *blobs, Broker *broker,
                const char *folder, Error *err);
/* Leaves the sandboxes running for the next driver, unless `stop_all`. */
void fleet_close(Fleet *fleet, bool stop_all);

const char *fleet_sandbox_folder(const Fleet *fleet, const char *id, Arena *arena);

/* The placer keeps within the capacity. Past it all the same, the longest idle is stopped. */
bool fleet_start(Fleet *fleet, const StartRequest *request, StartResult *out, Error *err);
/* Stops that incarnation, if it runs. */
void fleet_stop(Fleet *fleet, const SandboxTarget *target);
bool fleet_save(Fleet *fleet, const SaveRequest *request, Arena *arena, SaveResult *out,
                Error *err);
/* Removes its folder, unless it runs or has had a later incarnation. */
bool fleet_remove(Fleet *fleet, const Eviction *target, Error *err);
/* For a folder that has been given this suffix. */
#define REMOVING_SUFFIX ".removing"
bool fleet_finish_removal(Fleet *fleet, const char *folder, Error *err);

/* NULL unless that very incarnation is running. */
Sandbox *fleet_use(Fleet *fleet, const SandboxTarget *target);
void sandbox_put_back(Sandbox *sandbox);
DEFINE_OWNED(Sandbox, sandbox_put_back)
