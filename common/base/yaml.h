/* YAML read as JSON. Keys must be distinct scalars, and aliases are refused. Nothing is {}. */
#pragma once

#include "common/base/json.h"

/* Plain scalars that read as JSON numbers, booleans or null become those; the rest are strings. */
json_t *yaml_to_json(Slice text, Error *err);
