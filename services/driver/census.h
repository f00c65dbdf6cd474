/* The driver's half of proto/census.h. */
#pragma once

#include "proto/census.h"
#include "services/driver/visit.h"

typedef struct CensusTaker CensusTaker;

/* Reports every folder now and then hourly, and the running sandboxes twice a minute. */
CensusTaker *census_start(Driver *driver, int64_t keep_ms);
void census_stop(CensusTaker *taker);
/* Takes a scheduler's answer, and acts on it later. */
void census_obey(CensusTaker *taker, const Envelope *signal);
