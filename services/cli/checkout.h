/* The git checkout that a command is typed in. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

typedef struct {
    const char *top;      /* NULL if it is typed in none, or in one without a commit */
    const char *origin;   /* without its login; NULL if there is none */
    const char *upstream; /* the branch there that this one follows, or NULL */
    bool dirty;
    bool unpushed; /* it has commits that the branch which it follows on `origin` has not */
} OwnCheckout;

OwnCheckout own_checkout(Arena *arena);

/*
 * Writes the recent history of `branch`, or if that is NULL of HEAD, as POST /v1/bundles takes it.
 * Returns a file that has no name, or -1.
 */
int own_checkout_bundle(const OwnCheckout *checkout, const char *branch, Error *err);

/* What became of the patch that was applied before. */
typedef struct {
    bool taken_back; /* from any file */
    Strings left_in; /* the files that have been changed too much since */
} Replaced;

/*
 * Applies a patch to its files and not to its index, in place of what was last applied from
 * `source`, which must do as a file's name; by a three-way merge if need be. That may leave
 * conflicts; any other failure changes nothing, and leaves `*out` alone.
 */
bool own_checkout_apply(const OwnCheckout *checkout, const char *source, Slice patch, Arena *arena,
                        Replaced *out, Error *err);
