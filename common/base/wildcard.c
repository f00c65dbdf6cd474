#include "common/base/wildcard.h"

#include <string.h>

typedef struct {
    Slice text;
    const char *edges;
    size_t at; /* the end of what has been matched */
} Search;

static bool is_edge(const Search *search, size_t index) {
    return index >= search->text.len ||
           (search->text.data[index] && strchr(search->edges, search->text.data[index]));
}

/* The earliest place leaves the most for the later pieces, so none is ever tried again. */
static bool find_piece(Search *search, Slice piece, bool first, bool last) {
    if (piece.len == 0) {
        return !(first && last) || search->text.len == 0;
    }
    for (size_t from = search->at;;) {
        size_t offset = slice_find(slice_skip(search->text, from), piece);
        if (offset == NOT_FOUND) {
            return false;
        }
        size_t start = from + offset;
        search->at = start + piece.len;
        if ((!first || start == 0 || is_edge(search, start - 1)) &&
            (!last || is_edge(search, search->at))) {
            return true;
        }
        from = start + 1;
    }
}

bool wildcard_occurs(Slice pattern, Slice text, const char *edges) {
    Search search = {text, edges};
    size_t stars = slice_count(pattern, S("*"));
    for (size_t i = 0; i <= stars; i++) {
        if (!find_piece(&search, slice_split(&pattern, '*'), i == 0, i == stars)) {
            return false;
        }
    }
    return true;
}

bool wildcard_matches(Slice pattern, Slice text) {
    return wildcard_occurs(pattern, text, "");
}
