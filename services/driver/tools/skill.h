/* Loading a skill, for the model's call or a person's /name. */
#pragma once

#include "proto/messages/skills.h"
#include "services/driver/tools/tool.h"

/* In any letter case. NULL if there is none. */
const Skill *skill_named(Skills skills, Slice name);
/* Its text for the model, redacted. Failures that are the skill's own are ERR_TOOL. */
bool skill_load(Visit *visit, const Skill *skill, Slice arguments, Slice *out, Error *err);
