/* The jobs that a driver takes. Their `service` is a Driver. */
#pragma once

#include "common/queue/worker.h"

extern const JobHandler DRIVER_HANDLERS[];
extern const size_t DRIVER_HANDLER_COUNT;
