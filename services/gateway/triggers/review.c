#include "services/gateway/triggers/review.h"

#include "services/shared/markdown.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static bool is_letter(char byte) {
    return isalnum((unsigned char)byte) || byte == '@' || byte == '-' || byte == '_';
}

static Slice next_word(Slice *text) {
    while (text->len && !is_letter(text->data[0])) {
        *text = slice_skip(*text, 1);
    }
    size_t length = 0;
    while (length < text->len && is_letter(text->data[length])) {
        length++;
    }
    Slice word = slice_head(*text, length);
    *text = slice_skip(*text, length);
    return word;
}

static bool is_among(Slice word, Strings words) {
    EACH (each, words) {
        if (slice_is_any_case(word, *each)) {
            return true;
        }
    }
    return false;
}

/* An ordinary turn can post a review too, so what is in doubt is left to one. */
static bool wants_changes(Slice text) {
    bool begins_clause = false;
    for (Slice word; (word = next_word(&text)).len;) {
        if (is_among(word, STRINGS("address", "apply", "resolve")) ||
            (begins_clause && is_among(word, STRINGS("fix", "push", "commit", "change", "update",
                                                     "add", "remove", "make", "improve")))) {
            return true;
        }
        begins_clause = is_among(word, STRINGS("and", "then", "also", "please")) ||
                        (text.len && strchr(".,;:!?\n", text.data[0]));
    }
    return false;
}

bool review_is_asked(Slice markdown, const char *mention) {
    /* A reply may quote an earlier request, or show code that has the mention. */
    SCOPED(Buf) prose = {0};
    markdown_write_prose(&prose, markdown);
    Slice words = buf_slice(&prose);
    Slice name = slice_of(mention);
    slice_take_prefix(&name, S("@"));
    for (Slice word; (word = next_word(&words)).len;) {
        if (slice_take_prefix(&word, S("@")) && slice_is_any_case(word, name.data)) {
            break;
        }
    }
    Slice verb = next_word(&words);
    while (is_among(verb, STRINGS("please", "can", "could", "would", "you"))) {
        verb = next_word(&words);
    }
    Slice rest = words;
    return is_among(verb, STRINGS("review", "re-review")) &&
           !is_among(next_word(&rest), STRINGS("comments", "feedback")) && !wants_changes(words);
}

const char *review_brief(int64_t number, const char *base, Arena *arena) {
    return arena_printf(
        arena,
        "Review pull request #%" PRId64 ". Its changes are `git diff origin/%s...HEAD`, and "
        "forge_read has what has been said already. Read the code around each change, and run the "
        "tests where you can. Look for what is wrong, unsafe or untested, and leave matters of "
        "taste alone. Then call forge_review once, with a comment on the line of each fault and a "
        "suggestion where the fix is short. Nothing that you change is pushed. Your final reply "
        "should be one or two sentences.",
        number, base);
}
