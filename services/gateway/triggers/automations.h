/*
 * Firing automations. An occasion always comes to the same firing, and a firing to the same run,
 * so any number of gateways may do this, and take it up after one another.
 */
#pragma once

#include "services/gateway/core/context.h"

/* Records a firing, and begins its task unless it is skipped. Returns it as the API shows it. */
json_t *automation_fire(Context *ctx, const char *automation, const char *cause,
                        const char *occasion, Slice body);

/* Fires those that are due, and notes how earlier firings have ended. */
bool automations_fire_due(Context *ctx);
