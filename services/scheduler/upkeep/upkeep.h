/*
 * The work that a scheduler does beside its engine. All of it is taken from how things stand in
 * Postgres, so any number of schedulers may do it, and die at any point.
 */
#pragma once

#include "services/scheduler/engine/spec.h"

/* Each adds its fibers to `fibers`, and borrows `spec`. */

/* Answers the drivers' inventories, and clears away the snapshots that nothing needs any more. */
void sandbox_upkeep_start(FiberGroup *fibers, EngineSpec *spec);
/* Sees the deletion of sessions through, and asks for that of the sessions that are unused. */
void deletions_start(FiberGroup *fibers, EngineSpec *spec);
/* Applies the commands that operators give in redis-cli, and logs what they and admins do. */
void operator_commands_start(FiberGroup *fibers, EngineSpec *spec);
