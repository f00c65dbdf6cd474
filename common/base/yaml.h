/* One YAML document read as JSON, with aliases and `<<` resolved. Keys must be distinct text. */
#pragma once

#include "common/base/json.h"

/*
 * Plain scalars are typed as in YAML 1.2, and numbers may have underscores. An empty value is "",
 * so that a reader can tell it from one that was left out on purpose. An empty file is {}.
 */
json_t *yaml_to_json(Slice text, Error *err);
/* Also drops the keys at the top that begin with "x-", which only hold anchors. */
json_t *yaml_settings(Slice text, Error *err);
