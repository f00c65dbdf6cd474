/* Finding a workspace's instructions and skills. What the sandbox says of them is not trusted. */
#pragma once

#include "proto/messages/skills.h"
#include "services/driver/sandboxes/step.h"

StepWork scan_run;
