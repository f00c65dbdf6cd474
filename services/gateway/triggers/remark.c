#include "services/gateway/triggers/remark.h"

#include "services/shared/markdown.h"

#include <ctype.h>
#include <string.h>

/* A longer comment is a request. */
#define REMARK_MAX_BYTES (8 * KIB)

/*
 * In these lists, "|" ends each phrase. No sequence of APPROVALS and FILLERS may make a request, so
 * a word that could be a verb, such as "fix" or "work", stands only within a longer phrase. "Yes"
 * and "sounds good" are left out, because they may answer the agent's question.
 */
static const char APPROVALS[] =
    "+1|lgtm|lg|approve|approved|approving|ack|acked|ship it|shipit|merging|merged|will merge|"
    "i'll merge|good to go|good to merge|ready to merge|looks good|look good|looking good|"
    "looks right|looks correct|looks ok|works|worked|good|fine|great|nice|neat|cool|perfect|"
    "excellent|awesome|amazing|brilliant|fantastic|lovely|beautiful|elegant|well done|nicely done|"
    "good job|great job|nice job|good work|great work|nice work|excellent work|awesome work|"
    "good catch|great catch|nice catch|nice one|love it|love this|i like it|i like this|"
    "much better|no objections|no concerns|no comments|thanks|thank you|thx|ty|cheers|"
    "appreciated|appreciate it|many thanks|";
static const char FILLERS[] =
    ".|,|i|it|it's|this|that|that's|is|all|everything|looks|very|really|so|much|a lot|and|now|"
    "again|too|overall|ok|okay|wow|to me|for me|from me|for this|for that|for the fix|"
    "for the quick fix|for fixing this|for fixing that|for fixing it|for the update|for the change|"
    "for the changes|for the pr|for the help|for your help|for the review|";
/* A name that follows one of these is merely told of the comment. */
static const char COPIES[] = "cc|/cc|fyi|ping|";
static const char GREETINGS[] = "hi|hey|hello|";
/* These show that the name beside them is spoken to, wherever it stands. */
static const char QUESTIONS[] =
    "can you|could you|would you|will you|do you|did you|have you|are you|what do you think|wdyt|"
    "ptal|thoughts|any thoughts|";
/* These show it for a name that opens a sentence, unlike the "is" of "@Inject is missing". */
static const char OPENINGS[] =
    ",|please|pls|fyi|you|your|you're|i|i'm|i've|i'll|i'd|we|we're|let's|what|why|how|when|"
    "where|who|any|mind|is this|is that|is it|does this|does that|should we|should i|can we|"
    "this is|this one|that's|it's|yes|no|agreed|sorry|see|look|take a look|have a look|review|"
    "ready for|over to you|heads up|thanks|thank you|";
/* These are written like mentions, and are code. */
static const char TAGS[] =
    "@param|@return|@returns|@throws|@see|@since|@link|@example|@brief|@type|@todo|@deprecated|"
    "@override|@nullable|@nonnull|@notnull|@test|@inject|@autowired|@property|@staticmethod|"
    "@classmethod|@dataclass|@media|@import|@ts-ignore|@ts-expect-error|@latest|";
static const char OBJECTIONS[] =
    "👎|❌|❓|❗|⚠|⛔|🚫|🛑|🐛|😕|🤔|:-1:|:thumbsdown:|:x:|:question:|"
    ":exclamation:|:warning:|:bug:|:confused:|:thinking:|";

/* Takes the longest of the phrases off the front of `words`, each of which ends in a space. */
static bool take_phrase(Slice *words, const char *phrases) {
    size_t longest = 0;
    for (Slice rest = slice_of(phrases); rest.len;) {
        Slice phrase = slice_split(&rest, '|');
        if (slice_starts_with(*words, phrase) &&
            slice_starts_with(slice_skip(*words, phrase.len), S(" "))) {
            longest = max_size(longest, phrase.len + 1);
        }
    }
    *words = slice_skip(*words, longest);
    return longest > 0;
}

static bool begins_with(Slice words, const char *phrases) {
    return take_phrase(&words, phrases);
}

static size_t word_length(Slice text, const char *extra) {
    size_t len = 0;
    while (len < text.len && slice_is_word((Slice){text.data + len, 1}, extra)) {
        len++;
    }
    return len;
}

/* Returns the length of the emoji, its :name: or the smiley that `text` begins with, or 0. */
static size_t emoji_length(Slice text) {
    size_t name = word_length(slice_skip(text, 1), "_+-");
    if (text.data[0] == ':' && name && slice_starts_with(slice_skip(text, name + 1), S(":"))) {
        return name + 2;
    }
    /* These bytes begin U+1F000 to U+1FFFF, and the symbols U+2600 to U+27BF. */
    if (slice_starts_with(text, S("\xF0\x9F"))) {
        return 4;
    }
    if (text.len >= 3 && text.data[0] == '\xE2' && (unsigned char)text.data[1] >= 0x98 &&
        (unsigned char)text.data[1] <= 0x9E) {
        return 3;
    }
    /* The last two are the variation selector and the joiner, which are parts of an emoji. */
    EACH (other, SLICES(S(":)"), S(":-)"), S("⭐"), S("\xEF\xB8\x8F"), S("\xE2\x80\x8D"))) {
        if (slice_starts_with(text, *other)) {
            return other->len;
        }
    }
    return 0;
}

/* Takes a word, an emoji or a mark off `line`. Marks that mean the same come back the same. */
static Slice take_word(Slice *line) {
    size_t emoji = emoji_length(*line);
    size_t len = emoji ? emoji : word_length(*line, "@+-_'/[].");
    while (len > 1 && line->data[len - 1] == '.') {
        len--;
    }
    Slice word = slice_head(*line, max_size(len, 1));
    *line = slice_skip(*line, word.len);
    if (emoji) {
        SCOPED(Buf) spaced = {0};
        buf_printf(&spaced, "%.*s ", SLICE_ARG(word));
        return begins_with(buf_slice(&spaced), OBJECTIONS) ? S("-1") : S("+1 .");
    }
    if (slice_is(word, "!") || slice_is(word, ";")) {
        return S(".");
    }
    return slice_is(word, ":") || slice_is(word, "-") ? S(",") : word;
}

/* Writes the words of a line in lower case, with a space after each. */
static void write_words(Buf *out, Slice line) {
    SCOPED(Buf) plain = {0};
    while (line.len) {
        if (slice_take_prefix(&line, S("’"))) {
            buf_add_byte(&plain, '\'');
        } else if (slice_take_prefix(&line, S("—")) || slice_take_prefix(&line, S("–"))) {
            buf_add_byte(&plain, ',');
        } else {
            buf_add_byte(&plain, (char)tolower((unsigned char)line.data[0]));
            line = slice_skip(line, 1);
        }
    }
    for (Slice rest = buf_slice(&plain); (rest = slice_trim(rest)).len;) {
        buf_add(out, take_word(&rest));
        buf_add_byte(out, ' ');
    }
}

static bool take_person(Slice *words, Slice *person) {
    Slice rest = *words;
    Slice name = slice_split(&rest, ' ');
    if (!slice_take_prefix(&name, S("@")) || !name.len || !slice_is_word(name, "-_/[]") ||
        slice_starts_with(name, S("types/")) || begins_with(*words, TAGS)) {
        return false;
    }
    *words = rest;
    *person = name;
    return true;
}

static bool take_own_name(Slice *words, Strings own_names) {
    Slice rest = *words;
    Slice word = slice_split(&rest, ' ');
    slice_take_prefix(&word, S("@"));
    EACH (name, own_names) {
        if (slice_is_any_case(word, *name + (**name == '@'))) {
            *words = rest;
            return true;
        }
    }
    return false;
}

static bool has_own_name(Slice words, Strings own_names) {
    for (; words.len; slice_split(&words, ' ')) {
        if (take_own_name(&words, own_names)) {
            return true;
        }
    }
    return false;
}

/* This finds "Is this right, @alice?" and "What do you think @alice?". */
static bool ends_by_asking_a_person(Slice words, Slice *person) {
    size_t at = slice_find(words, S(" @"));
    if (at == NOT_FOUND) {
        return false;
    }
    Slice question = slice_head(words, at + 1);
    Slice rest = slice_skip(words, at + 1);
    if (slice_contains(question, S(" . ")) || slice_contains(question, S(" ? ")) ||
        !take_person(&rest, person) || !slice_is(rest, "? ")) {
        return false;
    }
    return slice_ends_with(question, S(" , ")) ||
           (take_phrase(&question, QUESTIONS) && !question.len);
}

typedef enum {
    LINE_EMPTY,
    LINE_APPROVAL,
    LINE_FOR_ANOTHER,
    LINE_REQUEST,
} LineKind;

/*
 * Takes courtesies off the front, until the line ends or turns to somebody. It sets `*doubtful` to
 * a name that an annotation could stand in for, as in "@Cacheable, please".
 */
static LineKind kind_of_line(Slice words, Strings own_names, Slice *doubtful) {
    bool names_us = has_own_name(words, own_names);
    bool opening = true; /* A sentence begins here. */
    bool copies = false;
    LineKind kind = LINE_EMPTY;
    while (words.len) {
        bool ends_sentence = begins_with(words, ".|");
        Slice person;
        if (take_person(&words, &person)) {
            bool is_asked = begins_with(words, QUESTIONS);
            bool spoken_to = is_asked || (opening && begins_with(words, OPENINGS));
            if (!copies && (opening || is_asked)) {
                *doubtful = is_asked ? S("") : person;
            }
            if (spoken_to && !copies) {
                return names_us ? LINE_REQUEST : LINE_FOR_ANOTHER;
            }
            kind = kind == LINE_EMPTY && (opening || copies) ? LINE_FOR_ANOTHER : kind;
        } else if (take_phrase(&words, COPIES)) {
            copies = true;
        } else if (take_phrase(&words, GREETINGS)) {
            opening = true;
        } else if (take_phrase(&words, APPROVALS)) {
            kind = LINE_APPROVAL;
            opening = false;
        } else if (!names_us && ends_by_asking_a_person(words, &person)) {
            *doubtful = person;
            return LINE_FOR_ANOTHER;
        } else if (take_phrase(&words, FILLERS) || take_own_name(&words, own_names)) {
            opening = ends_sentence;
        } else {
            return LINE_REQUEST;
        }
    }
    return kind;
}

bool comment_is_remark(Slice markdown, Strings own_names, Arena *arena, Strings *doubtful) {
    if (markdown.len > REMARK_MAX_BYTES) {
        return false;
    }
    EACH (name, own_names) {
        if (**name && text_mentions(markdown, *name)) {
            return false;
        }
    }
    SCOPED(Buf) prose = {0};
    bool quotes = markdown_write_prose(&prose, markdown);
    bool seen[LINE_REQUEST + 1] = {0};
    for (Slice rest = buf_slice(&prose); rest.len;) {
        SCOPED(Buf) words = {0};
        write_words(&words, slice_split(&rest, '\n'));
        Slice name = S("");
        seen[kind_of_line(buf_slice(&words), own_names, &name)] = true;
        if (name.len) {
            strings_add(arena, doubtful, arena_text(arena, name));
        }
    }
    /* To approve of a quotation may be to ask for what it says. */
    return !seen[LINE_REQUEST] && (seen[LINE_FOR_ANOTHER] || (seen[LINE_APPROVAL] && !quotes));
}
