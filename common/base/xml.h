/* Enough XML for AWS's replies, whose elements have no attributes. Entities are not decoded. */
#pragma once

#include "common/base/slice.h"

/* The content of the next element of that name, after which `*xml` is left. Empty if none. */
Slice xml_take_element(Slice *xml, const char *name);
/* The content of the first. */
Slice xml_element(Slice xml, const char *name);
