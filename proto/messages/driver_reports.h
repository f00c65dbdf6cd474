/* What a driver tells the schedulers outside any step: its inventory, and its reports. */
#pragma once

#include "common/wire/wire.h"
#include "proto/session/state.h"

/*
 * Drivers cannot see Postgres. So each tells the schedulers what it holds, and they answer with a
 * signal for every sandbox that should not be running, or is no longer worth its disk space.
 */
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

/*
 * Events that happen on a driver, outside any step. The driver keeps a report on its disk, and
 * sends it to the inbox again and again until a scheduler signals that it is in the log. A source
 * has one report under way at a time, and the session remembers the last, so each is logged once.
 */

#define KIND_REPORT "report"
#define SIGNAL_LOGGED "logged" /* Its body is a ReportMark. */

typedef struct {
    const char *type;
    Slice data; /* This is a JSON object. */
} ReportedEvent;

typedef struct {
    const char *driver;
    ReportMark mark;
    ARRAY(ReportedEvent) events;
} Report;
extern const WireType WIRE_REPORT;
