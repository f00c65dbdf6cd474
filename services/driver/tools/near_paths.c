#include "services/driver/tools/near_paths.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#define FAR SIZE_MAX
#define SHUFFLED_MIN_BYTES 8
#define SLIP_COST 4 /* A slip in the name counts for more than a folder that differs. */

static Slice last_part(Slice path) {
    const char *slash = memrchr(path.data, '/', path.len);
    return slice_skip(path, slash ? (size_t)(slash + 1 - path.data) : 0);
}

static Slice stem_of(Slice name) {
    const char *dot = memrchr(name.data, '.', name.len);
    return dot && dot > name.data ? slice_head(name, (size_t)(dot - name.data)) : name;
}

/* This is Levenshtein's distance, in any letter case. `other` has at most NAME_MAX bytes. */
static size_t edit_distance(Slice one, Slice other) {
    size_t row[NAME_MAX + 1];
    for (size_t j = 0; j <= other.len; j++) {
        row[j] = j;
    }
    for (size_t i = 0; i < one.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < other.len; j++) {
            bool same =
                tolower((unsigned char)one.data[i]) == tolower((unsigned char)other.data[j]);
            size_t best = min_size(diagonal + !same, min_size(row[j], row[j + 1]) + 1);
            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    return row[other.len];
}

/* This takes in another order of words, and another way of joining them. */
static bool has_same_letters(Slice one, Slice other) {
    if (other.len < SHUFFLED_MIN_BYTES || one.len > other.len + 3 || other.len > one.len + 3) {
        return false;
    }
    int surplus[UCHAR_MAX + 1] = {0};
    for (size_t i = 0; i < one.len; i++) {
        surplus[tolower((unsigned char)one.data[i])]++;
    }
    for (size_t i = 0; i < other.len; i++) {
        surplus[tolower((unsigned char)other.data[i])]--;
    }
    for (int byte = 0; byte <= UCHAR_MAX; byte++) {
        if (surplus[byte] && byte != '_' && byte != '-' && byte != '.') {
            return false;
        }
    }
    return true;
}

static size_t count_slips(Slice name, Slice wanted) {
    size_t allowed = min_size(stem_of(wanted).len / 3, 2);
    size_t slips = FAR;
    if (name.len <= wanted.len + allowed && wanted.len <= name.len + allowed) {
        slips = edit_distance(name, wanted);
    }
    if (slips > 1 &&
        (slice_equal(stem_of(name), stem_of(wanted)) || has_same_letters(name, wanted))) {
        return 1;
    }
    return slips <= allowed ? slips : FAR;
}

/* Counts the parts of `one` that `other` has nowhere. */
static size_t count_foreign_parts(Slice one, Slice other) {
    size_t count = 0;
    while (one.len) {
        Slice part = slice_split(&one, '/');
        bool shared = false;
        for (Slice rest = other; rest.len && !shared;) {
            shared = slice_equal(slice_split(&rest, '/'), part);
        }
        count += !shared;
    }
    return count;
}

static size_t distance(Slice path, Slice wanted) {
    size_t slips = count_slips(last_part(path), last_part(wanted));
    if (slips == FAR) {
        return FAR;
    }
    return SLIP_COST * slips + count_foreign_parts(path, wanted) +
           count_foreign_parts(wanted, path);
}

Strings near_paths(Slice listing, Slice wanted, Arena *arena) {
    Strings nearest = {0};
    size_t least = FAR;
    while (slice_take_suffix(&wanted, S("/"))) {
    }
    if (wanted.len == 0 || wanted.len > PATH_MAX || last_part(wanted).len > NAME_MAX) {
        return nearest;
    }
    for (Slice before = S(""); listing.len;) {
        Slice file = slice_split(&listing, '\n');
        /* The file comes first, and then each of its folders that the file before was not in. */
        for (Slice path = file; path.len && file.len < PATH_MAX;) {
            size_t apart = distance(path, wanted);
            nearest.count = apart < least ? 0 : nearest.count;
            least = min_size(least, apart);
            if (apart != FAR && apart == least && nearest.count < NEAR_PATHS_MAX) {
                strings_add(arena, &nearest, arena_text(arena, path));
            }
            path.len -= last_part(path).len;
            if (slice_starts_with(before, path)) {
                break;
            }
            path.len--;
        }
        before = file;
    }
    return nearest;
}
