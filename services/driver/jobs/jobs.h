/* The jobs that a driver takes. Their `service` is a Driver. */
#pragma once

#include "common/queue/worker.h"

typedef ARRAY(JobHandler) JobHandlers;
JobHandlers driver_handlers(Arena *arena);
