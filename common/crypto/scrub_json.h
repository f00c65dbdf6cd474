/* Scrubbing JSON text, which must stay JSON. */
#pragma once

#include "common/crypto/scrub.h"

/* `json` itself if it is clean; else a copy with the secrets replaced in its strings. */
Slice scrub_json(const Scrubber *scrubber, Arena *arena, Slice json);
