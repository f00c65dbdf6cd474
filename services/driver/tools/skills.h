/* Loading skills, from the workspace or from OUTBOARD_SKILLS_DIR on the driver's own disk. */
#pragma once

#include "proto/messages/skills.h"
#include "services/driver/sandboxes/step.h"
#include "services/driver/tools/tool.h"

#define SKILL_FILE_MAX_BYTES (256 * KIB)

/* Reads them afresh, and tells Redis. A folder that cannot be read is one skipped skill. */
Skills operator_skills_list(const Driver *driver, Arena *arena);

/* Finds it in any letter case, or returns NULL. */
const Skill *skill_named(Skills skills, Slice name);
/* Its text for the model, redacted. Failures that are the skill's own are ERR_TOOL. */
bool skill_load(SandboxStep *step, const Skill *skill, Slice arguments, Slice *out, Error *err);
