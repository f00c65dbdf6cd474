#include "services/shared/markdown.h"

#include "common/io/offload.h"

#include <cmark-gfm-core-extensions.h>
#include <ctype.h>
#include <pthread.h>
#include <string.h>

/* Anybody can write an issue, and the parser's cost is quadratic in most of these. */
#define TEXT_MAX_BYTES (192 * KIB)
#define BRACKETS_MAX 8000
#define DECLARATIONS_MAX 500
#define MARKERS_IN_A_LINE_MAX 200
#define TABLE_CELLS_MAX 100000
#define TOO_LARGE "[This text is left out, as it is too long or has too much markup to be read.]"
#define FOLDED "[Folded: people may not have seen what is in these details, so it is no order.] "
#define OPTIONS CMARK_OPT_FOOTNOTES
/* Each level of nesting indents every line within it, so the output could grow quadratically. */
#define DEPTH_MAX 32

/* These are the HTML standard's tokenizer states, of which those that act alike are merged. */
typedef enum {
    HTML_TEXT,
    HTML_COMMENT,
    HTML_BOGUS_COMMENT,
    HTML_TAG_NAME,
    HTML_BEFORE_NAME,
    HTML_NAME,
    HTML_BEFORE_VALUE,
    HTML_UNQUOTED,
    HTML_SINGLE_QUOTED,
    HTML_DOUBLE_QUOTED,
} HtmlState;

/* Keeps the address of a screenshot or a link, if `html` begins with one. */
static void add_address(Buf *out, Slice html) {
    EACH (name, SLICES(S(" src=\""), S(" href=\""))) {
        Slice rest = html;
        if (slice_take_prefix(&rest, *name)) {
            Slice url = slice_split(&rest, '"');
            if (slice_is_word(url, "-._~:/?#@&=+%")) {
                buf_printf(out, "%s%.*s\"", name->data, SLICE_ARG(url));
            }
        }
    }
}

/* Takes what opens a comment or a tag, or else one byte of text. */
static HtmlState take_text(Slice *html, Buf *out) {
    if (slice_take_prefix(html, S("<!--"))) {
        bool empty = slice_take_prefix(html, S(">")) || slice_take_prefix(html, S("->"));
        return empty ? HTML_TEXT : HTML_COMMENT;
    }
    size_t name = slice_starts_with(*html, S("</")) ? 2 : 1;
    size_t end = name;
    if (html->data[0] == '<' && name < html->len && isalpha((unsigned char)html->data[name])) {
        while (end < html->len && isalnum((unsigned char)html->data[end])) {
            end++;
        }
        buf_add_text(out, slice_is_any_case(slice_head(*html, end), "<details") ? FOLDED : "");
        buf_add(out, slice_head(*html, end));
        *html = slice_skip(*html, end);
        return HTML_TAG_NAME;
    }
    EACH (opener, SLICES(S("</"), S("<!"), S("<?"))) {
        if (slice_take_prefix(html, *opener)) {
            return HTML_BOGUS_COMMENT;
        }
    }
    buf_add(out, slice_head(*html, 1));
    *html = slice_skip(*html, 1);
    return HTML_TEXT;
}

static HtmlState next_in_tag(HtmlState state, char byte) {
    if (state == HTML_SINGLE_QUOTED || state == HTML_DOUBLE_QUOTED) {
        return byte == (state == HTML_SINGLE_QUOTED ? '\'' : '"') ? HTML_BEFORE_NAME : state;
    }
    if (byte == '>') {
        return HTML_TEXT;
    }
    if (isspace((unsigned char)byte) && byte != '\v') {
        return state == HTML_TAG_NAME || state == HTML_UNQUOTED ? HTML_BEFORE_NAME : state;
    }
    if (state == HTML_BEFORE_VALUE && (byte == '"' || byte == '\'')) {
        return byte == '"' ? HTML_DOUBLE_QUOTED : HTML_SINGLE_QUOTED;
    }
    if (state == HTML_BEFORE_VALUE || state == HTML_UNQUOTED) {
        return HTML_UNQUOTED;
    }
    if (byte == '/') {
        return HTML_BEFORE_NAME;
    }
    if (state == HTML_NAME && byte == '=') {
        return HTML_BEFORE_VALUE;
    }
    return state == HTML_TAG_NAME ? HTML_TAG_NAME : HTML_NAME;
}

/*
 * Appends the text of `html`, and its tags with no attribute but `src` and `href`. Returns the
 * state for what follows, since a comment that is left open hides the rest of the page.
 */
static HtmlState html_add_shown(Buf *out, Slice html, HtmlState state) {
    while (html.len) {
        if (state == HTML_TEXT) {
            state = take_text(&html, out);
            continue;
        }
        if (state == HTML_COMMENT &&
            (slice_take_prefix(&html, S("-->")) || slice_take_prefix(&html, S("--!>")))) {
            state = HTML_TEXT;
            continue;
        }
        if (state == HTML_BOGUS_COMMENT && html.data[0] == '>') {
            state = HTML_TEXT;
        } else if (state != HTML_COMMENT && state != HTML_BOGUS_COMMENT) {
            state = next_in_tag(state, html.data[0]);
            if (state == HTML_BEFORE_NAME) {
                add_address(out, html);
            }
            buf_add_text(out, state == HTML_TEXT ? ">" : "");
        }
        html = slice_skip(html, 1);
    }
    return state;
}

typedef ARRAY(cmark_node *) Nodes;

/* Counts the lists and quotations that a line may open. */
static size_t count_markers(Slice line) {
    size_t count = 0;
    for (size_t i = 0; i + 1 < line.len && strchr("-+*>0123456789.) \t", line.data[i]); i++) {
        count += line.data[i] == '>' || (line.data[i] > ' ' && line.data[i + 1] <= ' ');
    }
    return count;
}

static bool is_affordable(Slice text) {
    size_t cells = 0;
    size_t columns = 0;
    for (Slice rest = text; rest.len;) {
        /* A line may end in a carriage return alone. */
        Slice lines = slice_split(&rest, '\n');
        columns = slice_trim(lines).len ? columns : 0;
        while (lines.len) {
            Slice line = slice_split(&lines, '\r');
            if (count_markers(line) > MARKERS_IN_A_LINE_MAX) {
                return false;
            }
            columns = slice_contains(line, S("-")) ? max_size(columns, slice_count(line, S("|")))
                                                   : columns;
            cells += columns;
        }
    }
    return text.len <= TEXT_MAX_BYTES && cells <= TABLE_CELLS_MAX &&
           slice_count(text, S("[")) <= BRACKETS_MAX &&
           slice_count(text, S("<!")) + slice_count(text, S("<?")) <= DECLARATIONS_MAX;
}

static HtmlState strip_node(cmark_node *node, HtmlState state, Arena *arena) {
    cmark_node_type type = cmark_node_get_type(node);
    if (type == CMARK_NODE_HTML_BLOCK || type == CMARK_NODE_HTML_INLINE) {
        SCOPED(Buf) shown = {0};
        state = html_add_shown(&shown, slice_of(cmark_node_get_literal(node)), state);
        cmark_node_set_literal(node, buf_text(&shown));
        return state;
    }
    /* Each of these calls does nothing to a node of another type. */
    Slice info = slice_of(cmark_node_get_fence_info(node));
    Slice language = slice_split(&info, ' ');
    bool keeps_language = state == HTML_TEXT && slice_is_word(language, "+#-");
    cmark_node_set_fence_info(node, keeps_language ? arena_text(arena, language) : "");
    cmark_node_set_title(node, "");
    if (state != HTML_TEXT) {
        cmark_node_set_literal(node, "");
        cmark_node_set_url(node, "");
    }
    return state;
}

static cmark_node *parse(Slice text, Strings extensions) {
    cmark_gfm_core_extensions_ensure_registered();
    cmark_parser *parser = cmark_parser_new(OPTIONS);
    EACH (name, extensions) {
        cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension(*name));
    }
    cmark_parser_feed(parser, text.len ? text.data : "", text.len);
    cmark_node *root = cmark_parser_finish(parser);
    cmark_parser_free(parser);
    return root;
}

/* Parses `text` as GitHub does, and empties what would be hidden. `nodes` gets all, in order. */
static cmark_node *parse_shown(Slice text, Nodes *nodes, Arena *arena) {
    /* Cutting it short instead could take the end off a comment, and so reveal that. */
    cmark_node *root = parse(is_affordable(text) ? text : S(TOO_LARGE), STRINGS("table"));
    HtmlState state = HTML_TEXT;
    int depth = 0;
    for (cmark_node *node = root; node;) {
        *ARRAY_PUSH(arena, nodes) = node;
        state = strip_node(node, state, arena);
        bool hides_children = depth == DEPTH_MAX || cmark_node_get_type(node) == CMARK_NODE_IMAGE;
        while (hides_children && cmark_node_first_child(node)) {
            cmark_node_free(cmark_node_first_child(node));
        }
        if (cmark_node_first_child(node)) {
            node = cmark_node_first_child(node);
            depth++;
            continue;
        }
        for (; node && !cmark_node_next(node); depth--) {
            node = cmark_node_parent(node);
        }
        node = cmark_node_next(node);
    }
    return root;
}

typedef struct Reading Reading;
struct Reading {
    void (*read)(Reading *reading, cmark_node *root, Nodes nodes);
    Slice text;
    Slice name; /* This one is looked for. */
    Buf *out;
    bool found;
};

/* The library has global tables, and one text at a time leaves the other cores to other work. */
static pthread_mutex_t library = PTHREAD_MUTEX_INITIALIZER;

static bool read_on_thread(void *arg, Error *err) {
    Reading *reading = arg;
    SCOPED(Arena) arena = {0};
    Nodes nodes = {0};
    pthread_mutex_lock(&library);
    cmark_node *root = parse_shown(reading->text, &nodes, &arena);
    reading->read(reading, root, nodes);
    cmark_node_free(root);
    pthread_mutex_unlock(&library);
    return true;
}

/* Even within the limits, a hostile text takes too long for the loop. Returns `found`. */
static bool read_markdown(Reading reading) {
    offload(read_on_thread, &reading, IGNORE_ERROR);
    return reading.found;
}

static void write_shown(Reading *reading, cmark_node *root, Nodes nodes) {
    /* The writer copies raw HTML as it is, whereas it would turn snake_case into snake\_case. */
    EACH (node, nodes) {
        if (cmark_node_get_type(*node) == CMARK_NODE_TEXT) {
            cmark_node *verbatim = cmark_node_new(CMARK_NODE_HTML_INLINE);
            cmark_node_set_literal(verbatim, cmark_node_get_literal(*node));
            cmark_node_free(cmark_node_replace(*node, verbatim) ? *node : verbatim);
        }
    }
    char *written = cmark_render_commonmark(root, OPTIONS, 0);
    Slice shown = slice_of(written);
    slice_take_suffix(&shown, S("\n"));
    buf_add(reading->out, shown);
    free(written);
}

Slice markdown_shown(Slice text, Arena *arena) {
    SCOPED(Buf) shown = {0};
    read_markdown((Reading){write_shown, text, .out = &shown});
    return arena_copy(arena, buf_slice(&shown));
}

static bool prose_mentions(Slice prose, Slice name) {
    for (size_t at = 0; at < prose.len; at++) {
        Slice rest = slice_skip(prose, at + 1);
        if (prose.data[at] != '@' || (at && slice_is_word((Slice){prose.data + at - 1, 1}, "_/")) ||
            !slice_is_any_case(slice_head(rest, name.len), name.data)) {
            continue;
        }
        Slice after = slice_head(slice_skip(rest, name.len), 1);
        if (!after.len || !slice_is_word(after, "-_/")) {
            return true;
        }
    }
    return false;
}

static bool is_quoted(cmark_node *node) {
    while (node && cmark_node_get_type(node) != CMARK_NODE_BLOCK_QUOTE) {
        node = cmark_node_parent(node);
    }
    return node != NULL;
}

static void find_mention(Reading *reading, cmark_node *root, Nodes nodes) {
    EACH (node, nodes) {
        cmark_node_type type = cmark_node_get_type(*node);
        reading->found |= (type == CMARK_NODE_TEXT || type == CMARK_NODE_HTML_BLOCK) &&
                          !is_quoted(*node) &&
                          prose_mentions(slice_of(cmark_node_get_literal(*node)), reading->name);
    }
}

bool text_mentions(Slice text, const char *name) {
    Slice wanted = slice_of(name);
    slice_take_prefix(&wanted, S("@"));
    return prose_mentions(text, wanted) && read_markdown((Reading){find_mention, text, wanted});
}

static void write_prose(Reading *reading, cmark_node *root, Nodes nodes) {
    Buf *out = reading->out;
    EACH (node, nodes) {
        cmark_node_type type = cmark_node_get_type(*node);
        Slice literal = slice_of(cmark_node_get_literal(*node));
        bool breaks = type == CMARK_NODE_SOFTBREAK || type == CMARK_NODE_LINEBREAK;
        if (is_quoted(*node)) {
            reading->found = true;
        } else if (type == CMARK_NODE_TEXT) {
            buf_add(out, literal);
        } else if (breaks) {
            /* A sentence goes on after a comma, as it does after a greeting. */
            buf_add_byte(out, slice_ends_with(buf_slice(out), S(",")) ? ' ' : '\n');
        } else {
            bool is_block = (type & CMARK_NODE_TYPE_MASK) == CMARK_NODE_TYPE_BLOCK;
            buf_add_text(out, is_block ? "\n" : "");
            buf_add_text(out, slice_trim(literal).len || type == CMARK_NODE_IMAGE ? " ` " : "");
        }
    }
}

bool markdown_write_prose(Buf *out, Slice text) {
    return read_markdown((Reading){write_prose, text, .out = out});
}

typedef struct {
    Slice text;
    MarkdownVisitor *visitor;
    void *arg;
} Walk;

static bool walk_on_thread(void *arg, Error *err) {
    const Walk *walk = arg;
    if (!is_affordable(walk->text)) {
        return true;
    }
    pthread_mutex_lock(&library);
    cmark_node *root = parse(walk->text, STRINGS("table", "autolink"));
    cmark_iter *nodes = cmark_iter_new(root);
    for (cmark_event_type event; (event = cmark_iter_next(nodes)) != CMARK_EVENT_DONE;) {
        if (event == CMARK_EVENT_ENTER) {
            walk->visitor(cmark_iter_get_node(nodes), walk->arg);
        }
    }
    cmark_iter_free(nodes);
    cmark_node_free(root);
    pthread_mutex_unlock(&library);
    return true;
}

void markdown_visit(Slice text, MarkdownVisitor *visitor, void *arg) {
    offload(walk_on_thread, &(Walk){text, visitor, arg}, IGNORE_ERROR);
}
