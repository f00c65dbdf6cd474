/* Begins prebuilds: those that are asked for, and those whose time has come. */
#pragma once

#include "services/gateway/http/call.h"
#include "services/gateway/store/templates.h"

/* Begins the build `run`, unless it has been begun. */
bool prebuild_begin(Gateway *gateway, const StoredPrebuild *prebuild, const char *run, Arena *arena,
                    const char **session, Error *err);

/* A fiber's main, whose argument is the Gateway. Any number of gateways may run one. */
void prebuilder_run(void *gateway);
