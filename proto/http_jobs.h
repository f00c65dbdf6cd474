/* The jobs that call a URL which a user has chosen. Any scheduler works them. */
#pragma once

#include "common/queue/job.h"

#define HTTP_STREAM "outboard:jobs:http"
