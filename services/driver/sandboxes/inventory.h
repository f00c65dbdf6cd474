/* The driver's half of proto/messages/driver_reports.h. */
#pragma once

#include "proto/messages/driver_reports.h"
#include "services/driver/sandboxes/step.h"

typedef struct InventoryReporter InventoryReporter;

/* Reports every folder now and then hourly, and the running sandboxes twice a minute. */
InventoryReporter *inventory_start(Driver *driver, int64_t keep_ms);
void inventory_stop(InventoryReporter *reporter);
/* Takes a scheduler's answer, and acts on it later. */
void inventory_take_signal(InventoryReporter *reporter, const Envelope *signal);
