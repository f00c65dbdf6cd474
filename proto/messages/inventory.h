/*
 * Drivers cannot see Postgres. So each tells the schedulers what it holds, and they answer with a
 * signal for every sandbox that should not be running, or is no longer worth its disk space.
 */
#pragma once

#include "common/wire/wire.h"

#define INVENTORY_STREAM "outboard:census"
#define KIND_INVENTORY "census"
#define INVENTORY_ITEMS_MAX 256

/* The body of either is an Eviction, and it does nothing to a later incarnation. */
#define SIGNAL_STOP "stop"
#define SIGNAL_REMOVE "remove"

typedef struct {
    const char *id;
    int64_t incarnation;
    /* The snapshot with this reference must be whole before the folder goes. */
    const char *snapshot;
} Eviction;
extern const WireType WIRE_EVICTION;

typedef struct {
    const char *id;
    int64_t incarnation; /* This is the sandbox's latest. */
    bool running;
    bool stale; /* It has been stopped and untouched for as long as the driver keeps files. */
} InventoryItem;

typedef struct {
    const char *driver;
    ARRAY(InventoryItem) sandboxes;
} Inventory;
extern const WireType WIRE_INVENTORY;

/* Has a driver delete a snapshot that its provider keeps. It confirms on the inventory's stream. */
#define SIGNAL_DISCARD "discard"
#define KIND_DISCARDED "discarded"

typedef struct {
    const char *provider;
    const char *reference;
} Discard;
extern const WireType WIRE_DISCARD;
