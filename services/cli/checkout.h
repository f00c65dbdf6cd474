/* The git checkout that a command is typed in. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

typedef struct {
    const char *top;      /* NULL if it is typed in none, or in one without a commit */
    const char *origin;   /* without its login; NULL if there is none */
    const char *upstream; /* the branch there that this one follows, or NULL */
    bool dirty;
} OwnCheckout;

OwnCheckout own_checkout(Arena *arena);

/* Applies a patch to its files, by a three-way merge if need be. That may leave conflicts. */
bool own_checkout_apply(const OwnCheckout *checkout, Slice patch, Error *err);
