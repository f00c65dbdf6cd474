/* AWS's credentials, from the first of the usual places that is set up. */
#pragma once

#include "services/scheduler/models/hosts/credentials.h"

/* The variables, a web identity, the container's agent, or else the instance's role. */
bool aws_log_in(const Login *login, Credentials *out, Error *err);
