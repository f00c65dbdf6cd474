/*
 * The blobs that the database may refer to: any 64 hex digits in the sources that
 * store/collection.c lists.
 *
 * It is a Bloom filter of fixed size, so it may hold a blob too many, never one too few. Each is
 * salted anew, so the next errs about other blobs.
 */
#pragma once

#include "services/gateway/store/rows.h"

typedef struct Marks Marks;

/*
 * Reads all sources as they were at one instant, so a reference that moves between them is seen.
 * The pool must have a single connection, which is of no further use after a failure.
 */
Marks *marks_read(Db db);
void marks_free(Marks *marks);
DEFINE_OWNED(Marks, marks_free)

bool marks_have(const Marks *marks, const char *id);
