#include "common/base/xml.h"

#include "common/base/arena.h"

Slice xml_take_element(Slice *xml, const char *name) {
    SCOPED(Arena) arena = {0};
    Slice open = slice_of(arena_printf(&arena, "<%s>", name));
    Slice rest = slice_skip(slice_skip(*xml, slice_find(*xml, open)), open.len);
    size_t end = slice_find(rest, slice_of(arena_printf(&arena, "</%s>", name)));
    *xml = slice_skip(rest, end);
    return end == NOT_FOUND ? S("") : slice_head(rest, end);
}

Slice xml_element(Slice xml, const char *name) {
    return xml_take_element(&xml, name);
}
