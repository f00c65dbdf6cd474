/*
 * A stack is a series of pull requests in one repository, each based on the branch of the one
 * below. Each is a *layer*. The Checkout is the layer that the files are on. It is published before
 * it is left, so the other layers have no files, and are stored as Checkouts that have only their
 * base, their words and their RemoteState.
 */
#pragma once

#include "proto/session/checkout.h"

#define STACK_DEPTH_MAX 10
/* A session keeps this many layers beside its checkouts, including those that have ended. */
#define LAYERS_MAX 50

/* It points into a session's state, and holds until a layer is added or entered. */
typedef struct {
    Checkout *items[LAYERS_MAX + 1]; /* The lowest comes first, and the checkout is among them. */
    size_t count;
    Checkout *current;
} PullStack;

/* A checkout that has no layer among `layers` is a stack of one. */
PullStack stack_of(Checkouts layers, const Checkout *checkout);

/* Whether it has neither ended nor been rewound. */
bool layer_is_live(const Checkout *layer);
/* Whether its base is to be merged into it now. */
bool layer_awaits_base(const Checkout *layer);
/* Counts the live layers. */
size_t stack_depth(const PullStack *stack);
/* Whether any layer but the current one is live. */
bool stack_has_others(const PullStack *stack);
/* Whether a live layer above this one has a pull request. */
bool stack_has_pull_above(const PullStack *stack, const Checkout *layer);

/* These return NULL if there is no such layer. The first two pass over those that are not live. */
Checkout *stack_below(const PullStack *stack, const Checkout *layer);
Checkout *stack_above(const PullStack *stack, const Checkout *layer);
Checkout *stack_at(const PullStack *stack, int64_t level);
Checkout *stack_find(const PullStack *stack, int64_t pull_request_number);
/* Returns the highest live layer, or else the current one. */
Checkout *stack_top(const PullStack *stack);

/* Gives each layer the base that it must have now that others have ended. */
void stack_relink(const PullStack *stack);
/* Makes `layer` the checkout, and stores the one that was in its place. The next sync switches. */
void stack_enter(const PullStack *stack, Checkout *layer);
/* Makes a new layer on `branch` the checkout, on top of the one that was, which names its branch.
 */
void stack_grow(Checkouts *layers, Checkout *checkout, const char *branch, Arena *arena);

/* Gives `to` all that belongs to the layer `from`, and leaves what it says of the files. */
void layer_copy(Checkout *to, const Checkout *from);
/* Appends a copy of `layer`, and returns that. */
Checkout *layers_add(Checkouts *layers, const Checkout *layer, Arena *arena);
