#include "proto/session/stack.h"

PullStack stack_of(Checkouts layers, const Checkout *checkout) {
    PullStack stack = {{(Checkout *)checkout}, 1, (Checkout *)checkout};
    EACH (layer, layers) {
        if (!text_equal(layer->path, checkout->path) || stack.count == COUNT_OF(stack.items)) {
            continue;
        }
        size_t at = stack.count++;
        for (; at && stack.items[at - 1]->level > layer->level; at--) {
            stack.items[at] = stack.items[at - 1];
        }
        stack.items[at] = layer;
    }
    return stack;
}

bool layer_is_live(const Checkout *layer) {
    return !layer->rewound && !text_equal(layer->remote.fate, FATE_ENDED);
}

/* A push to one that somebody has closed would open another in its place. */
bool layer_awaits_base(const Checkout *layer) {
    return layer->base_owed && !layer->rewound && text_empty(layer->remote.fate);
}

size_t stack_depth(const PullStack *stack) {
    size_t depth = 0;
    for (size_t i = 0; i < stack->count; i++) {
        depth += layer_is_live(stack->items[i]);
    }
    return depth;
}

bool stack_has_others(const PullStack *stack) {
    return stack_below(stack, stack->current) || stack_above(stack, stack->current);
}

bool stack_has_pull_above(const PullStack *stack, const Checkout *layer) {
    do {
        layer = stack_above(stack, layer);
    } while (layer && !*layer->remote.pull_request_url);
    return layer != NULL;
}

Checkout *stack_below(const PullStack *stack, const Checkout *layer) {
    for (size_t i = stack->count; i--;) {
        if (stack->items[i]->level < layer->level && layer_is_live(stack->items[i])) {
            return stack->items[i];
        }
    }
    return NULL;
}

Checkout *stack_above(const PullStack *stack, const Checkout *layer) {
    for (size_t i = 0; i < stack->count; i++) {
        if (stack->items[i]->level > layer->level && layer_is_live(stack->items[i])) {
            return stack->items[i];
        }
    }
    return NULL;
}

Checkout *stack_at(const PullStack *stack, int64_t level) {
    for (size_t i = 0; i < stack->count; i++) {
        if (stack->items[i]->level == level) {
            return stack->items[i];
        }
    }
    return NULL;
}

Checkout *stack_find(const PullStack *stack, int64_t pull_request_number) {
    for (size_t i = 0; pull_request_number && i < stack->count; i++) {
        if (stack->items[i]->remote.pull_request_number == pull_request_number) {
            return stack->items[i];
        }
    }
    return NULL;
}

Checkout *stack_top(const PullStack *stack) {
    Checkout *top = stack_below(stack, &(Checkout){.level = INT64_MAX});
    return top ? top : stack->current;
}

void stack_relink(const PullStack *stack) {
    const char *base = stack->items[0]->base;
    for (size_t i = 0; i < stack->count; i++) {
        Checkout *layer = stack->items[i];
        bool is_live = layer_is_live(layer);
        if ((is_live || layer == stack->current) && !text_equal(layer->base, base)) {
            layer->base = base;
            layer->base_owed = layer->remote.retarget_owed = true;
        }
        base = is_live ? layer->remote.branch : base;
    }
}

void layer_copy(Checkout *to, const Checkout *from) {
    to->level = from->level;
    to->base = from->base;
    to->asked_commit = from->asked_commit;
    to->base_commit = from->base_commit;
    to->base_owed = from->base_owed;
    to->rewound = from->rewound;
    to->title = from->title;
    to->description = from->description;
    to->description_ms = from->description_ms;
    to->pushed_ms = from->pushed_ms;
    to->remote = from->remote;
}

Checkout *layers_add(Checkouts *layers, const Checkout *layer, Arena *arena) {
    Checkout *added = checkouts_add(layers, layer->repo, layer->path, arena);
    layer_copy(added, layer);
    return added;
}

static void swap(Checkout *checkout, Checkout *layer) {
    Checkout left = *checkout;
    layer_copy(checkout, layer);
    layer_copy(layer, &left);
    checkout->committed_tree = checkout->commit_message = "";
    checkout->synced_commit = checkout->remote.kept_commit;
    checkout->switch_owed = true;
}

void stack_enter(const PullStack *stack, Checkout *layer) {
    /* With no branch on the remote, there is nothing to come back to. */
    if (!*stack->current->remote.pushed_commit) {
        stack->current->remote.fate = FATE_ENDED;
        stack_relink(stack);
    }
    swap(stack->current, layer);
}

void stack_grow(Checkouts *layers, Checkout *checkout, const char *branch, Arena *arena) {
    PullStack stack = stack_of(*layers, checkout);
    int64_t level = stack.items[stack.count - 1]->level + 1;
    Checkout *layer = checkouts_add(layers, checkout->repo, checkout->path, arena);
    layer->level = level;
    layer->base = checkout->remote.branch;
    layer->base_commit = checkout->remote.pushed_commit;
    layer->remote.branch = branch;
    swap(checkout, layer);
    stack = stack_of(*layers, checkout);
    stack_relink(&stack);
}
