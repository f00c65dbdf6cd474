/* The operator's skills: the folder OUTBOARD_SKILLS_DIR, on the driver's own disk. */
#pragma once

#include "proto/messages/skills.h"
#include "services/driver/visit.h"

#define SKILL_FILE_MAX_BYTES (256 * KIB)

/* Reads them afresh, and tells Redis. A folder that cannot be read is one skipped skill. */
Skills shelf_list(const Driver *driver, Arena *arena);
bool shelf_read(const Driver *driver, const Skill *skill, Buf *out, Error *err);
/* Copies the skill's files into the sandbox. Returns their folder there, or NULL. */
const char *shelf_lend(Visit *visit, const Skill *skill, Error *err);
