#include "proto/checkout.h"

#include "common/base/utf8.h"

#include <ctype.h>

static const WireField PORTION_FIELDS[] = {
    FIELD(Portion, path),   FIELD(Portion, tree),    FIELD(Portion, changed),
    FIELD(Portion, bundle), FIELD(Portion, summary),
};
static const WireType WIRE_PORTION = WIRE_TYPE(Portion, PORTION_FIELDS);

static const WireField CHANGES_FIELDS[] = {
    FIELD(Changes, tree),        FIELD(Changes, patch),
    FIELD(Changes, bundle),      FIELD(Changes, summary),
    FIELD(Changes, lacks_start), ARRAY_FIELD(Changes, portions, WIRE_PORTION),
};
const WireType WIRE_CHANGES = WIRE_TYPE(Changes, CHANGES_FIELDS);

static const WireField PUSH_MARK_FIELDS[] = {FIELD(PushMark, time_s), FIELD(PushMark, tree)};
const WireType WIRE_PUSH_MARK = WIRE_TYPE(PushMark, PUSH_MARK_FIELDS);

static const WireField CHECKOUT_FIELDS[] = {
    FIELD(Checkout, repo),
    FIELD(Checkout, base),
    FIELD(Checkout, base_commit),
    FIELD(Checkout, present),
    FIELD(Checkout, inherited),
    FIELD(Checkout, setup),
    FIELD(Checkout, setup_owed),
    FIELD(Checkout, variables),
    STRUCT_FIELD(Checkout, changes, WIRE_CHANGES),
    FIELD(Checkout, checked_tree),
    FIELD(Checkout, logged_patch),
    FIELD(Checkout, committed_tree),
    FIELD(Checkout, commit_message),
    FIELD(Checkout, pushed_commit),
    FIELD(Checkout, pushed_tree),
    FIELD(Checkout, pushed_links),
    FIELD(Checkout, pull_request_url),
    FIELD(Checkout, pull_request_number),
    FIELD(Checkout, linked),
    FIELD(Checkout, asked_commit),
    FIELD(Checkout, path),
    FIELD(Checkout, branch),
    FIELD(Checkout, direct),
    FIELD(Checkout, submodule),
    FIELD(Checkout, access),
    FIELD(Checkout, synced_commit),
    FIELD(Checkout, synced_ms),
    FIELD(Checkout, behind),
    FIELD(Checkout, upload),
    ARRAY_FIELD(Checkout, unconfirmed, WIRE_PUSH_MARK),
    FIELD(Checkout, pull_request_owed),
    FIELD(Checkout, pushed_ms),
    FIELD(Checkout, synced_to_base),
};
const WireType WIRE_CHECKOUT = WIRE_TYPE(Checkout, CHECKOUT_FIELDS);

bool changes_portion(const Changes *changes, const char *path, Portion *out) {
    EACH (portion, changes->portions) {
        if (text_equal(portion->path, path)) {
            *out = *portion;
            return true;
        }
    }
    *out = (Portion){"", changes->tree, !text_empty(changes->patch), changes->bundle,
                     changes->summary};
    return changes->portions.count == 0 && text_empty(path);
}

bool checkout_has_sent(const Checkout *checkout) {
    return !text_empty(checkout->pushed_commit) || checkout->unconfirmed.count;
}

Checkout *checkouts_add(Checkouts *checkouts, const char *repo, const char *path, Arena *arena) {
    const Checkout *blank = wire_decode(arena, &WIRE_CHECKOUT, S(""), IGNORE_ERROR);
    Checkout *added = ARRAY_PUSH(arena, checkouts);
    *added = *blank;
    added->repo = repo;
    added->path = path;
    return added;
}

Checkout *checkouts_at(Checkouts checkouts, const char *path) {
    EACH (checkout, checkouts) {
        if (text_equal(checkout->path, path)) {
            return checkout;
        }
    }
    return NULL;
}

Checkout *checkouts_above(Checkouts checkouts, const char *path) {
    Checkout *nearest = NULL;
    EACH (checkout, checkouts) {
        Slice rest = slice_of(path);
        if (rest.len && slice_take_prefix(&rest, slice_of(checkout->path)) &&
            (text_empty(checkout->path) || slice_starts_with(rest, S("/")))) {
            nearest = checkout;
        }
    }
    return nearest;
}

bool checkout_path_valid(Slice path) {
    for (size_t i = 0; i < path.len; i++) {
        if (iscntrl((unsigned char)path.data[i])) {
            return false;
        }
    }
    for (Slice rest = path; rest.len;) {
        Slice part = slice_split(&rest, '/');
        if (!part.len || slice_is(part, ".") || slice_is(part, "..") ||
            slice_is_any_case(part, ".git")) {
            return false;
        }
    }
    return path.len && path.len <= CHECKOUT_PATH_MAX_BYTES && utf8_valid(path) &&
           !slice_ends_with(path, S("/"));
}

const char *checkout_path_from(const char *outer, const char *inner) {
    return text_empty(outer) ? inner : inner + slice_of(outer).len + 1;
}

const char *checkout_path_join(const char *outer, const char *name, Arena *arena) {
    return text_empty(outer) ? name : arena_printf(arena, "%s/%s", outer, name);
}
