/* A session's network policy and brokered secrets, as Vercel's network policy. */
#pragma once

#include "services/driver/broker/gate.h"
#include "services/driver/providers/vercel/machine.h"

/* As in Provider. Each secret that cannot be used there becomes an event that says why. */
bool vercel_confine(Machine *machine, Gate *gate, Error *err);
