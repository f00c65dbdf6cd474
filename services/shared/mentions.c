#include "services/shared/mentions.h"

#include "common/crypto/hash.h"
#include "services/shared/markdown.h"

#include <ctype.h>
#include <string.h>

/* This takes no room on the page, and is no part of any name. */
#define WORD_JOINER "\xE2\x81\xA0"

typedef struct {
    size_t end; /* The name begins at this offset. */
    bool is_copied;
} AtSign;

/*
 * The parser does not say where in the source a node was. So it reads a copy in which each sign is
 * followed by `tag` and its number. The tag has the text's hash, which no text can contain.
 */
typedef struct {
    ARRAY(AtSign) signs;
    Slice tag;
    bool is_doubtful; /* A forge may take other parts for code than the parser does. */
} Survey;

/* Takes an "@", as itself or as an entity. */
static bool take_at_sign(Slice *text) {
    Slice rest = *text;
    if (slice_take_prefix(text, S("@")) || slice_take_prefix(text, S("&commat;"))) {
        return true;
    }
    if (!slice_take_prefix(&rest, S("&#"))) {
        return false;
    }
    bool is_hex = slice_take_prefix(&rest, S("x")) || slice_take_prefix(&rest, S("X"));
    while (slice_take_prefix(&rest, S("0"))) {
    }
    if (!slice_take_prefix(&rest, is_hex ? S("40;") : S("64;"))) {
        return false;
    }
    *text = rest;
    return true;
}

static Survey find_signs(Slice text, Arena *arena) {
    Survey survey = {0};
    for (Slice rest = text; rest.len;) {
        bool in_word = rest.data > text.data && isalnum((unsigned char)rest.data[-1]);
        if (!take_at_sign(&rest)) {
            rest = slice_skip(rest, 1);
        } else if (!in_word && rest.len && *rest.data != ' ' &&
                   !slice_starts_with(rest, S(WORD_JOINER))) {
            *ARRAY_PUSH(arena, &survey.signs) = (AtSign){text.len - rest.len};
        }
    }
    return survey;
}

static const char *join_signs(Slice text, const Survey *survey, Arena *arena) {
    SCOPED(Buf) out = {0};
    size_t done = 0;
    EACH (sign, survey->signs) {
        buf_add(&out, slice_skip(slice_head(text, sign->end), done));
        done = sign->end;
        if (survey->tag.len) {
            buf_printf(&out, "%s%td" WORD_JOINER, survey->tag.data, sign - survey->signs.items);
        } else if (!sign->is_copied || survey->is_doubtful) {
            buf_add(&out, S(WORD_JOINER));
        }
    }
    buf_add(&out, slice_skip(text, done));
    return arena_text(arena, buf_slice(&out));
}

static void note_copied(cmark_node *node, void *arg) {
    Survey *survey = arg;
    cmark_node_type type = cmark_node_get_type(node);
    /* To GitLab, a line that is only ">>>" opens a quotation, and the next one ends any code. */
    survey->is_doubtful |= type == CMARK_NODE_BLOCK_QUOTE && !cmark_node_first_child(node);
    Slice copied = slice_of(cmark_node_get_url(node));
    if (type == CMARK_NODE_CODE || type == CMARK_NODE_CODE_BLOCK) {
        copied = slice_of(cmark_node_get_literal(node));
    } else if (!slice_starts_with(copied, S("http"))) {
        return; /* GitLab takes a link to @name for a mention. */
    }
    for (size_t at; (at = slice_find(copied, survey->tag)) != NOT_FOUND;) {
        copied = slice_skip(copied, at + survey->tag.len);
        int64_t number = 0;
        if (slice_to_int(slice_head(copied, slice_find(copied, S(WORD_JOINER))), &number) &&
            (size_t)number < survey->signs.count) {
            survey->signs.items[number].is_copied = true;
        }
    }
}

const char *markdown_without_mentions(const char *text, Arena *arena) {
    SCOPED(Arena) own = {0};
    Slice whole = slice_of(text);
    Survey survey = find_signs(whole, &own);
    if (!survey.signs.count) {
        return text;
    }
    /* GitLab drops a carriage return, where the parser would end a line. */
    survey.is_doubtful = slice_count(whole, S("\r")) > slice_count(whole, S("\r\n"));
    survey.tag = slice_of(arena_printf(&own, WORD_JOINER "%.16s", sha256_hex(whole, &own)));
    markdown_visit(slice_of(join_signs(whole, &survey, &own)), note_copied, &survey);
    survey.tag = S("");
    return join_signs(whole, &survey, arena);
}

const char *text_without_mentions(const char *text, Arena *arena) {
    Survey survey = find_signs(slice_of(text), arena);
    return join_signs(slice_of(text), &survey, arena);
}

const char *text_with_mentions(Slice text, Arena *arena) {
    SCOPED(Buf) out = {0};
    for (size_t at; (at = slice_find(text, S(WORD_JOINER))) != NOT_FOUND;) {
        buf_add(&out, slice_head(text, at));
        text = slice_skip(text, at + strlen(WORD_JOINER));
    }
    buf_add(&out, text);
    return arena_text(arena, buf_slice(&out));
}
