/* What `outboard doctor` warns of on GitHub: more power than is needed, and less protection. */
#pragma once

#include "services/github/forges/forge.h"

void github_diagnose(Forges *forges, Arena *arena, CheckReport *report);
