/*
 * Deletes the blobs that nothing refers to.
 *
 * A round marks what the database mentions and then lists the store. A blob goes when it
 * has been unmarked in every round for the grace period, and was last saved before that period.
 * The first spares a reference that is on its way from one row to another through some process;
 * the second spares a blob whose first reference is yet to be committed. Both are measured from
 * the round's start, so a round that is held up deletes nothing more for it.
 */
#pragma once

#include "common/blob/blob.h"
#include "services/shared/settings.h"

typedef struct Collector Collector;

/* Borrows both. Any number of gateways may run one. */
Collector *collector_start(const Settings *settings, const BlobStore *blobs);
void collector_stop(Collector *collector);
DEFINE_OWNED(Collector, collector_stop)
