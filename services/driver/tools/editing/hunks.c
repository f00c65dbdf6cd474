#include "services/driver/tools/editing/hunks.h"

#include "common/base/utf8.h"
#include "services/driver/tools/editing/fit.h"
#include "services/driver/tools/editing/match.h"

typedef struct {
    Slice found;
    size_t anchored_at; /* The search began at this offset. */
    bool loose;
} Place;

static size_t offset_of(Slice text, Slice part) {
    return (size_t)(part.data - text.data);
}

static size_t line_after(Slice text, size_t offset) {
    Slice rest = slice_skip(text, offset);
    slice_split(&rest, '\n');
    return text.len - rest.len;
}

/* A model may quote only the start of a line, but a line that is quoted whole is preferred. */
static size_t find_anchor(Slice text, size_t from, Slice anchor) {
    size_t partial = NOT_FOUND;
    for (Slice rest = slice_skip(text, from); rest.len;) {
        Slice line = slice_split(&rest, '\n');
        if (slice_equal(slice_trim(line), anchor)) {
            return offset_of(text, line);
        }
        if (partial == NOT_FOUND && slice_starts_with(slice_trim(line), anchor)) {
            partial = offset_of(text, line);
        }
    }
    return partial;
}

static Slice last_anchor(const PatchHunk *hunk) {
    return hunk && hunk->anchors.count ? hunk->anchors.items[hunk->anchors.count - 1] : S("");
}

/*
 * Moves `*from` to the last anchor. The hunks before may have passed an outer anchor already, and
 * the `previous` hunk may have passed the last one too if it shares that.
 */
static bool pass_anchors(Slice text, const PatchHunk *hunk, const PatchHunk *previous,
                         size_t *from) {
    EACH (anchor, hunk->anchors) {
        size_t at = find_anchor(text, *from, *anchor);
        bool may_be_passed = anchor->data != last_anchor(hunk).data ||
                             (hunk->old_text.len && slice_equal(*anchor, last_anchor(previous)));
        if (at != NOT_FOUND) {
            *from = at;
        } else if (!may_be_passed || find_anchor(text, 0, *anchor) == NOT_FOUND) {
            return false;
        }
    }
    return true;
}

static bool find_lines(Slice text, size_t from, Slice lines, Slice *out) {
    SCOPED(Buf) needle = {0};
    buf_add_byte(&needle, '\n');
    buf_add(&needle, lines);
    Slice rest = slice_skip(text, from);
    size_t before = slice_find(rest, buf_slice(&needle));
    if (slice_starts_with(rest, lines)) {
        *out = slice_head(rest, lines.len);
    } else if (before != NOT_FOUND) {
        *out = (Slice){rest.data + before + 1, lines.len};
    } else {
        return false;
    }
    return true;
}

static size_t start_of_last_lines(Slice text, size_t count) {
    Slice rest = text;
    for (size_t total = slice_count(text, S("\n")); total > count; total--) {
        slice_split(&rest, '\n');
    }
    return text.len - rest.len;
}

/* Looks from the offset `from`, which begins a line and is where the hunk's anchors have led. */
static bool locate(Haystack *file, const PatchHunk *hunk, size_t from, bool loosely, Place *out) {
    Slice text = file->text;
    Place place = {.anchored_at = from};
    if (hunk->old_text.len == 0) {
        bool appends = hunk->ends_file || hunk->anchors.count == 0;
        place.found = (Slice){text.data + (appends ? text.len : line_after(text, from)), 0};
        *out = place;
        return true;
    }
    if (hunk->ends_file) {
        from = max_size(from, start_of_last_lines(text, slice_count(hunk->old_text, S("\n"))));
    }
    place.loose = !find_lines(text, from, hunk->old_text, &place.found);
    if (place.loose &&
        !(loosely && match_loosely(file, from, hunk->old_text, MATCH_WHOLE_LINES, &place.found))) {
        return false;
    }
    *out = place;
    return true;
}

static bool fail_not_found(Slice text, const PatchHunk *hunk, Edited *out, Error *err) {
    EACH (anchor, hunk->anchors) {
        LineRange nearest;
        if (find_anchor(text, 0, *anchor) != NOT_FOUND) {
            continue;
        }
        if (match_nearest(text, *anchor, &nearest)) {
            line_ranges_add(&out->lines, nearest);
        }
        return fail(err, ERR_INVALID, "has a line after @@ that is not in the file");
    }
    Slice elsewhere;
    if (hunk->old_text.len == 0) {
        return fail(err, ERR_INVALID, "is out of order; hunks must be in the file's order");
    }
    if (find_lines(text, 0, hunk->old_text, &elsewhere)) {
        line_ranges_add(&out->lines, line_range_of(text, elsewhere));
        return fail(err, ERR_INVALID,
                    "is in the wrong place. Hunks must be in the file's order, must not overlap, "
                    "and must come below the line after their @@. Its lines are here");
    }
    LineRange nearest;
    if (!match_nearest(text, hunk->old_text, &nearest)) {
        return fail(err, ERR_INVALID, "was not found, nor anything like it; read the file");
    }
    line_ranges_add(&out->lines, nearest);
    return fail(err, ERR_INVALID, "was not found. These lines are the nearest");
}

/* A hunk is ambiguous if it could also go further down, and still end by the offset `limit`. */
static bool check_unique(Haystack *file, const PatchHunk *hunk, const Place *place, size_t limit,
                         Edited *out, Error *err) {
    Slice text = file->text;
    size_t from = line_after(text, offset_of(text, place->found));
    if (hunk->anchors.count) {
        from = line_after(text, place->anchored_at);
    }
    /* With anchors, another place needs another of each. */
    EACH (anchor, hunk->anchors) {
        from = from < limit ? find_anchor(text, from, *anchor) : from;
    }
    Place other;
    if (hunk->ends_file || from >= limit || slice_equal(hunk->old_text, hunk->new_text) ||
        !locate(file, hunk, from, place->loose, &other) || other.found.data == place->found.data ||
        offset_of(text, other.found) + other.found.len > limit) {
        return true;
    }
    line_ranges_add(&out->lines, line_range_of(text, place->found));
    line_ranges_add(&out->lines, line_range_of(text, other.found));
    return fail(err, ERR_INVALID,
                "fits in more than one place. Give it more context, or name a line above it after "
                "@@. The first two places are");
}

static bool fail_in_hunk(size_t index, Error *err) {
    return fail(err, err->code, "hunk %zu %s", index + 1, err->message);
}

static bool place_hunks(Haystack *file, PatchHunks hunks, Place *places, Edited *out, Error *err) {
    Slice text = file->text;
    size_t from = 0;
    for (size_t i = 0; i < hunks.count; i++) {
        if (!pass_anchors(text, &hunks.items[i], i ? &hunks.items[i - 1] : NULL, &from) ||
            !locate(file, &hunks.items[i], from, true, &places[i])) {
            fail_not_found(text, &hunks.items[i], out, err);
            return fail_in_hunk(i, err);
        }
        from = offset_of(text, places[i].found) + places[i].found.len;
    }
    for (size_t i = 0; i < hunks.count; i++) {
        size_t limit = i + 1 < hunks.count ? offset_of(text, places[i + 1].found) : text.len;
        if (!check_unique(file, &hunks.items[i], &places[i], limit, out, err)) {
            return fail_in_hunk(i, err);
        }
    }
    return true;
}

static bool rewrite(Slice content, PatchHunks hunks, Edited *out, Error *err) {
    SCOPED(Arena) arena = {0};
    LineRanges changed = {0};
    SCOPED(Splicer) splicer = {&out->after, &changed};
    SCOPED(Haystack) file = {splicer_begin(&splicer, content)};
    slice_take_prefix(&file.text, S(UTF8_BOM));
    Place *places = arena_alloc(&arena, hunks.count * sizeof *places);
    if (!place_hunks(&file, hunks, places, out, err)) {
        return false;
    }
    for (size_t i = 0; i < hunks.count; i++) {
        const PatchHunk *hunk = &hunks.items[i];
        Slice text = hunk->new_text;
        Misquote misquote = {file.text, places[i].found, hunk->old_text, text, .whole_lines = true};
        if (places[i].loose && !fit_replacement(&misquote, &arena, &text)) {
            line_ranges_add(&out->lines, line_range_of(file.text, places[i].found));
            fail(err, ERR_INVALID,
                 "differs from these lines in its spacing or quotes; copy them exactly");
            return fail_in_hunk(i, err);
        }
        out->fitted |= places[i].loose;
        splicer_replace(&splicer, places[i].found, text);
    }
    if (!splicer_end(&splicer, err)) {
        return false;
    }
    out->lines = changed;
    return true;
}

bool hunks_apply(Slice content, PatchHunks hunks, Edited *out, Error *err) {
    EACH (hunk, hunks) {
        if (!check_encoding(content, hunk->old_text, err) ||
            !check_encoding(content, hunk->new_text, err)) {
            return false;
        }
    }
    if (content.len == 0 || slice_is(content, UTF8_BOM) || slice_ends_with(content, S("\n"))) {
        return rewrite(content, hunks, out, err);
    }
    /* A patch cannot say that the last line has no ending, so the file stays as it is in that. */
    SCOPED(Buf) ended = {0};
    buf_add(&ended, content);
    buf_add(&ended, slice_contains(content, S("\r\n")) ? S("\r\n") : S("\n"));
    if (!rewrite(buf_slice(&ended), hunks, out, err)) {
        return false;
    }
    Slice after = buf_slice(&out->after);
    if (!slice_take_suffix(&after, S("\r\n"))) {
        slice_take_suffix(&after, S("\n"));
    }
    buf_truncate(&out->after, after.len);
    return true;
}
