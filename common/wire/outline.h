/* A first look at MessagePack, since msgpack-c allocates for whatever count a header claims. */
#pragma once

#include "common/base/slice.h"

/* Whether `bytes` are exactly one value, with all the items and bytes that it announces. */
bool outline_is_whole(Slice bytes);
