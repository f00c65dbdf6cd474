#include "services/driver/tools/editing/indentation.h"

#include "services/driver/tools/editing/match.h"

#define STEP_MAX 8

typedef struct {
    bool uses_tabs;
    int64_t step; /* With spaces, a block is most often this much deeper than the line above it. */
} Style;

static Style style_of(Slice file) {
    size_t steps[STEP_MAX + 1] = {0};
    size_t with_tabs = 0;
    size_t with_spaces = 0;
    for (size_t before = 0; file.len;) {
        LineParts line = line_parts(slice_split(&file, '\n'));
        if (slice_starts_with(line.indent, S("\t"))) {
            with_tabs++;
        } else if (line.body.len) {
            with_spaces += line.indent.len > 1;
            size_t step = line.indent.len > before ? line.indent.len - before : 0;
            steps[step > 1 && step <= STEP_MAX ? step : 0]++;
            before = line.indent.len;
        }
    }
    int64_t step = 1;
    for (int64_t i = 2; i <= STEP_MAX; i++) {
        step = steps[i] > steps[step] ? i : step;
    }
    return (Style){with_tabs > with_spaces, step};
}

static int64_t columns(IndentRule rule, Slice indent) {
    int64_t count = 0;
    for (size_t i = 0; i < indent.len; i++) {
        count += indent.data[i] == '\t' ? rule.tab_width - count % rule.tab_width : 1;
    }
    return count;
}

/* The result is negative if the rule has no place for it. */
static int64_t convert(IndentRule rule, Slice written) {
    int64_t halves = columns(rule, written) * rule.halves;
    return halves % 2 ? -1 : halves / 2 + rule.shift;
}

static const IndentPair *pair_for(const Indentation *indentation, Slice written) {
    EACH (pair, indentation->pairs) {
        if (slice_equal(pair->written, written)) {
            return pair;
        }
    }
    return NULL;
}

/* A rule must put each new level of indentation on one of the file's own steps. */
static bool holds(const Indentation *indentation, IndentRule rule, int64_t step, Slices wanted) {
    EACH (pair, indentation->pairs) {
        if (convert(rule, pair->written) != columns(rule, pair->actual)) {
            return false;
        }
    }
    EACH (written, wanted) {
        int64_t width = convert(rule, *written);
        if (width < 0 || (width % step && !pair_for(indentation, *written))) {
            return false;
        }
    }
    return true;
}

static void add_by_rule(const Indentation *indentation, IndentRule rule, Slice written, Buf *out) {
    int64_t width = convert(rule, written);
    for (; indentation->uses_tabs && width >= rule.tab_width; width -= rule.tab_width) {
        buf_add_byte(out, '\t');
    }
    buf_printf(out, "%*s", (int)width, "");
}

/* A line that is deeper than a quoted one is in the same block by either rule. */
static bool agrees(const Indentation *indentation, IndentRule other, Slices wanted) {
    int64_t least = INT64_MAX;
    EACH (pair, indentation->pairs) {
        least = min_int(least, columns(other, pair->written));
    }
    EACH (written, wanted) {
        SCOPED(Buf) one = {0};
        SCOPED(Buf) another = {0};
        add_by_rule(indentation, indentation->rule, *written, &one);
        add_by_rule(indentation, other, *written, &another);
        if (columns(other, *written) < least &&
            !slice_equal(buf_slice(&one), buf_slice(&another))) {
            return false;
        }
    }
    return true;
}

/* Takes the likeliest rule that holds. Unless `on_steps`, a new line may be at any column. */
static bool choose_rule(Indentation *indentation, Style style, bool on_steps, Slices wanted,
                        bool *in_doubt) {
    const int64_t halves[] = {2, 4, 1};
    const int64_t widths[] = {indentation->uses_tabs || style.step == 1 ? 4 : style.step, 4, 8, 2};
    const IndentPair *first = &indentation->pairs.items[0];
    bool chosen = false;
    for (size_t i = 0; i < COUNT_OF(halves) * COUNT_OF(widths); i++) {
        IndentRule rule = {widths[i % COUNT_OF(widths)], halves[i / COUNT_OF(widths)]};
        int64_t step = indentation->uses_tabs ? rule.tab_width : style.step;
        rule.shift = columns(rule, first->actual) - convert(rule, first->written);
        if (!holds(indentation, rule, on_steps ? step : 1, wanted)) {
            continue;
        }
        if (!chosen) {
            indentation->rule = rule;
            indentation->keeps_widths = rule.halves == 2 && rule.shift == 0;
            chosen = true;
        } else if (!indentation->keeps_widths && !agrees(indentation, rule, wanted)) {
            *in_doubt = true;
        }
    }
    return chosen;
}

bool indentation_settle(Indentation *indentation, Slice file, Slices wanted) {
    bool has_tabs = false;
    bool has_spaces = false;
    indentation->as_written = true;
    EACH (pair, indentation->pairs) {
        indentation->as_written &= slice_equal(pair->written, pair->actual);
        has_tabs |= slice_contains(pair->actual, S("\t"));
        has_spaces |= slice_starts_with(pair->actual, S("  "));
    }
    if (indentation->as_written) {
        indentation->keeps_widths = true;
        return true;
    }
    Style style = style_of(file);
    indentation->uses_tabs = has_tabs || (!has_spaces && style.uses_tabs);
    bool in_doubt = false;
    /* A new line may be off the steps because it is aligned with something above it. */
    bool chosen = choose_rule(indentation, style, true, wanted, &in_doubt) ||
                  choose_rule(indentation, style, false, wanted, &in_doubt);
    return chosen && !in_doubt;
}

void indentation_add(const Indentation *indentation, Slice written, Buf *out) {
    const IndentPair *pair = pair_for(indentation, written);
    if (pair) {
        buf_add(out, pair->actual);
    } else if (indentation->as_written) {
        buf_add(out, written);
    } else {
        add_by_rule(indentation, indentation->rule, written, out);
    }
}
