#include "proto/messages/driver_reports.h"

#include "proto/messages/sandbox_jobs.h"

static const WireField EVICTION_FIELDS[] = {
    FIELD("id", Eviction, id, .required = true, .valid = sandbox_id_valid),
    FIELD("incarnation", Eviction, incarnation),
    FIELD("snapshot", Eviction, snapshot),
};
const WireType WIRE_EVICTION = WIRE_TYPE(Eviction, EVICTION_FIELDS);

static const WireField ITEM_FIELDS[] = {
    FIELD("id", InventoryItem, id, .required = true),
    FIELD("incarnation", InventoryItem, incarnation),
    FIELD("running", InventoryItem, running),
    FIELD("stale", InventoryItem, stale),
};
static const WireType WIRE_INVENTORY_ITEM = WIRE_TYPE(InventoryItem, ITEM_FIELDS);

static const WireField INVENTORY_FIELDS[] = {
    FIELD("driver", Inventory, driver, .required = true),
    ARRAY_FIELD("holdings", Inventory, sandboxes, WIRE_INVENTORY_ITEM),
};
const WireType WIRE_INVENTORY = WIRE_TYPE(Inventory, INVENTORY_FIELDS);

static const WireField DISCARD_FIELDS[] = {
    FIELD("provider", Discard, provider, .required = true),
    FIELD("reference", Discard, reference, .required = true),
};
const WireType WIRE_DISCARD = WIRE_TYPE(Discard, DISCARD_FIELDS);

static const WireField EVENT_FIELDS[] = {
    FIELD("type", ReportedEvent, type, .required = true),
    FIELD("data", ReportedEvent, data, .required = true),
};
static const WireType WIRE_EVENT = WIRE_TYPE(ReportedEvent, EVENT_FIELDS);

static const WireField REPORT_FIELDS[] = {
    FIELD("driver", Report, driver, .required = true),
    STRUCT_FIELD("mark", Report, mark, WIRE_REPORT_MARK),
    ARRAY_FIELD("events", Report, events, WIRE_EVENT),
};
const WireType WIRE_REPORT = WIRE_TYPE(Report, REPORT_FIELDS);
