/* Making an image's root out of its layers. Like all else with a user's files, it is done inside.
 */
#pragma once

#include "services/driver/visit.h"

/* The handler of JOB_SANDBOX_UNPACK. */
bool unpack_layer(Job *job, const void *request, void *result, Error *err);
