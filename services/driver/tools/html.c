#include "services/driver/tools/html.h"

#include "common/base/utf8.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define ENTITY_MAX_BYTES 12
#define LINK_MAX_BYTES 500

typedef struct {
    const char *names; /* Each stands between spaces. */
    int breaks;        /* This many line ends come before and after it. */
    const char *opening;
    const char *closing;
} Layout;

static const Layout LAYOUTS[] = {
    {" h1 title ", 2, "# "},
    {" h2 ", 2, "## "},
    {" h3 h4 h5 h6 ", 2, "### "},
    {" p ul ol dl table blockquote section article main header footer nav hr figure form ", 2},
    {" div br tr dt dd aside summary details caption option address ", 1},
    {" li ", 1, "- "},
    {" td th ", 0, "| ", " "},
    {" pre ", 2, "```\n", "\n```"},
    {" code kbd ", 0, "`", "`"},
};
static const char DROPPED[] = " script style svg template iframe noembed ";

static const char *const ENTITIES[][2] = {
    {"amp", "&"},    {"lt", "<"},     {"gt", ">"},     {"quot", "\""},  {"apos", "'"},
    {"nbsp", " "},   {"copy", "©"},   {"reg", "®"},    {"trade", "™"},  {"mdash", "—"},
    {"ndash", "–"},  {"hellip", "…"}, {"lsquo", "‘"},  {"rsquo", "’"},  {"ldquo", "“"},
    {"rdquo", "”"},  {"laquo", "«"},  {"raquo", "»"},  {"middot", "·"}, {"bull", "•"},
    {"times", "×"},  {"minus", "−"},  {"larr", "←"},   {"rarr", "→"},   {"le", "≤"},
    {"ge", "≥"},     {"ne", "≠"},     {"deg", "°"},    {"sect", "§"},   {"para", "¶"},
    {"euro", "€"},   {"pound", "£"},  {"eacute", "é"}, {"egrave", "è"}, {"agrave", "à"},
    {"ccedil", "ç"}, {"auml", "ä"},   {"ouml", "ö"},   {"uuml", "ü"},   {"szlig", "ß"},
    {"shy", ""},
};

/* White space and marks wait for the next word, so that an empty element leaves nothing. */
typedef struct {
    Buf *out;
    int breaks;
    bool space;
    Buf marks;
    bool verbatim;
    Slice link; /* This is the target of the open `a`. */
} Writer;

typedef struct {
    Slice name;
    bool closes;
    bool empty; /* It closes itself, as <svg/> does. */
    Slice href;
    Slice alt;
} Tag;

static bool is_space(char byte) {
    return isspace((unsigned char)byte);
}

/* Takes all before the first of `stops`. */
static Slice take_until(Slice *rest, const char *stops) {
    size_t len = 0;
    while (len < rest->len && !(rest->data[len] && strchr(stops, rest->data[len]))) {
        len++;
    }
    Slice taken = slice_head(*rest, len);
    *rest = slice_skip(*rest, len);
    return taken;
}

static void skip_space(Slice *rest) {
    while (rest->len && is_space(rest->data[0])) {
        *rest = slice_skip(*rest, 1);
    }
}

/* Leaves what follows the first `word`, in any letter case; or nothing. */
static void skip_past(Slice *rest, Slice word) {
    while (rest->len >= word.len && strncasecmp(rest->data, word.data, word.len) != 0) {
        *rest = slice_skip(*rest, 1);
    }
    *rest = slice_skip(*rest, word.len);
}

static bool is_among(Slice name, const char *names) {
    char spaced[16];
    int len = snprintf(spaced, sizeof spaced, " %.*s ", SLICE_ARG(slice_head(name, sizeof spaced)));
    return len < (int)sizeof spaced && strcasestr(names, spaced);
}

static void add_character(Buf *out, unsigned long code) {
    static const unsigned char LEADS[] = {0x00, 0xC0, 0xE0, 0xF0};
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    if (code == 0 || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
        buf_add_text(out, UTF8_REPLACEMENT);
        return;
    }
    buf_add_byte(out, (char)(LEADS[more] | code >> 6 * more));
    while (more--) {
        buf_add_byte(out, (char)(0x80 | (code >> 6 * more & 0x3F)));
    }
}

static bool add_entity(Buf *out, Slice name) {
    if (slice_take_prefix(&name, S("#"))) {
        bool hex = slice_take_prefix(&name, S("x")) || slice_take_prefix(&name, S("X"));
        char digits[ENTITY_MAX_BYTES + 1];
        char *end = NULL;
        snprintf(digits, sizeof digits, "%.*s", SLICE_ARG(name));
        unsigned long code = strtoul(digits, &end, hex ? 16 : 10);
        if (end == digits || *end) {
            return false;
        }
        add_character(out, code);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(ENTITIES); i++) {
        if (slice_is(name, ENTITIES[i][0])) {
            buf_add_text(out, ENTITIES[i][1]);
            return true;
        }
    }
    return false;
}

static void add_decoded(Buf *out, Slice text) {
    while (text.len) {
        buf_add(out, take_until(&text, "&"));
        if (slice_take_prefix(&text, S("&"))) {
            size_t len = slice_find(slice_head(text, ENTITY_MAX_BYTES), S(";"));
            bool known = len != NOT_FOUND && add_entity(out, slice_head(text, len));
            buf_add_text(out, known ? "" : "&");
            text = slice_skip(text, known ? len + 1 : 0);
        }
    }
}

static void add_word(Writer *writer, Slice word) {
    Buf *out = writer->out;
    if (out->len && writer->breaks) {
        buf_add(out, slice_head(S("\n\n"), (size_t)writer->breaks));
    } else if (out->len && writer->space && !is_space(out->data[out->len - 1])) {
        buf_add_byte(out, ' ');
    }
    buf_add(out, buf_slice(&writer->marks));
    buf_clear(&writer->marks);
    writer->breaks = 0;
    writer->space = false;
    add_decoded(out, word);
}

static void add_text(Writer *writer, Slice text) {
    while (text.len) {
        Slice word = take_until(&text, writer->verbatim ? "" : " \t\r\n\f\v");
        if (word.len) {
            add_word(writer, word);
        }
        writer->space |= text.len > 0;
        skip_space(&text);
    }
}

static Slice take_value(Slice *rest) {
    skip_space(rest);
    if (slice_take_prefix(rest, S("\""))) {
        return slice_split(rest, '"');
    }
    return slice_take_prefix(rest, S("'")) ? slice_split(rest, '\'') : take_until(rest, " \t\r\n>");
}

/* `rest` is just after the "<". */
static Tag take_tag(Slice *rest) {
    Tag tag = {.closes = slice_take_prefix(rest, S("/"))};
    tag.name = take_until(rest, " \t\r\n/>");
    for (skip_space(rest); rest->len && !slice_take_prefix(rest, S(">")); skip_space(rest)) {
        tag.empty = slice_take_prefix(rest, S("/"));
        Slice name = take_until(rest, " \t\r\n=/>");
        skip_space(rest);
        Slice value = slice_take_prefix(rest, S("=")) ? take_value(rest) : S("");
        tag.href = slice_is_any_case(name, "href") ? slice_trim(value) : tag.href;
        tag.alt = slice_is_any_case(name, "alt") ? value : tag.alt;
    }
    return tag;
}

/* Returns whether the element had any words. */
static bool close_mark(Writer *writer, const char *opening) {
    Slice marks = buf_slice(&writer->marks);
    bool unused = slice_take_suffix(&marks, slice_of(opening));
    buf_truncate(&writer->marks, marks.len);
    return !unused;
}

static void mark_link(Writer *writer, const Tag *tag) {
    if (writer->link.len && close_mark(writer, "[")) {
        buf_add_text(writer->out, "](");
        add_decoded(writer->out, writer->link);
        buf_add_byte(writer->out, ')');
    }
    bool leads_away = tag->href.len <= LINK_MAX_BYTES && !slice_starts_with(tag->href, S("#")) &&
                      !slice_starts_with(tag->href, S("javascript:"));
    writer->link = !tag->closes && leads_away ? tag->href : S("");
    buf_add_text(&writer->marks, writer->link.len ? "[" : "");
}

static void lay_out(Writer *writer, const Tag *tag, const Layout *layout) {
    writer->breaks = (int)max_int(writer->breaks, layout->breaks);
    if (layout->opening && !tag->closes) {
        writer->space |= layout->closing && *layout->closing == ' ';
        buf_add_text(&writer->marks, layout->opening);
    } else if (layout->opening && close_mark(writer, layout->opening) && layout->closing) {
        bool spaces = *layout->closing == ' ';
        writer->space |= spaces;
        buf_add_text(writer->out, spaces ? "" : layout->closing);
    }
}

static void apply_tag(Writer *writer, const Tag *tag) {
    if (slice_is_any_case(tag->name, "pre")) {
        writer->verbatim = !tag->closes;
    } else if (writer->verbatim) {
        add_text(writer, slice_is_any_case(tag->name, "br") ? S("\n") : S(""));
        return;
    }
    if (slice_is_any_case(tag->name, "a")) {
        mark_link(writer, tag);
    } else if (slice_is_any_case(tag->name, "img")) {
        add_text(writer, tag->alt);
    }
    for (size_t i = 0; i < COUNT_OF(LAYOUTS); i++) {
        if (is_among(tag->name, LAYOUTS[i].names)) {
            lay_out(writer, tag, &LAYOUTS[i]);
        }
    }
}

static void take_markup(Writer *writer, Slice *rest) {
    if (slice_take_prefix(rest, S("!--"))) {
        skip_past(rest, S("-->"));
        return;
    }
    if (!rest->len || !(isalpha((unsigned char)rest->data[0]) || strchr("/!?", rest->data[0]))) {
        add_text(writer, S("<"));
        return;
    }
    Tag tag = take_tag(rest);
    if (!tag.closes && !tag.empty && is_among(tag.name, DROPPED)) {
        char closing[16];
        snprintf(closing, sizeof closing, "</%.*s", SLICE_ARG(tag.name));
        skip_past(rest, slice_of(closing));
        slice_split(rest, '>');
    } else {
        apply_tag(writer, &tag);
    }
}

void html_to_text(Slice html, Buf *out) {
    Writer writer = {out};
    while (html.len) {
        add_text(&writer, take_until(&html, "<"));
        if (slice_take_prefix(&html, S("<"))) {
            take_markup(&writer, &html);
        }
    }
    buf_free(&writer.marks);
}

Slice charset_named_in(Slice text) {
    skip_past(&text, S("charset="));
    if (!slice_take_prefix(&text, S("\""))) {
        slice_take_prefix(&text, S("'"));
    }
    return take_until(&text, "\"'; />\r\n");
}
