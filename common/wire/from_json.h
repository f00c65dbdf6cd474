/* JSON, read into a struct by the same table of fields that describes its MessagePack. */
#pragma once

#include "common/wire/wire.h"

/*
 * This is for JSON that the program itself wrote, so it cannot fail: a member that is missing or of
 * another type reads as zero or empty. WIRE_BYTES takes a string's bytes, or an object's JSON.
 */
void *wire_from_json(Arena *arena, const WireType *type, Slice json);
