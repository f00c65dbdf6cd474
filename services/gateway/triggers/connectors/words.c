#include "services/gateway/triggers/connectors/words.h"

#include "common/crypto/hash.h"

#include <ctype.h>
#include <string.h>

#define REPO_WORDS_MAX 8

static bool is_any_of(char byte, const char *bytes) {
    return byte && strchr(bytes, byte);
}

/* Takes the next word, without the quotes and the punctuation around it. */
static Slice take_word(Slice *text) {
    Slice rest = slice_trim(*text);
    size_t length = 0;
    while (length < rest.len && !isspace((unsigned char)rest.data[length])) {
        length++;
    }
    Slice word = slice_head(rest, length);
    *text = slice_trim(slice_skip(rest, length));
    while (word.len && is_any_of(word.data[0], "`'\"([<*")) {
        word = slice_skip(word, 1);
    }
    while (word.len && is_any_of(word.data[word.len - 1], "`'\")]>*.,:;!?")) {
        word.len--;
    }
    return word;
}

static const struct {
    const char *phrase;
    WordsKind kind;
    const char *id_prefix;
    enum {
        NO_VALUE,
        ONE_WORD,
        ANY_WORDS
    } takes;
} FORMS[] = {
    {"help", WORDS_HELP},
    {"connect", WORDS_HELP},
    {"stop", WORDS_STOP, "run_"},
    {"cancel", WORDS_STOP},
    {"use", WORDS_USE, .takes = ONE_WORD},
    {"set repo", WORDS_SET_REPO, .takes = ONE_WORD},
    {"set details", WORDS_SET_DETAILS, .takes = ONE_WORD},
    {"approve", WORDS_APPROVE, "ask_", ANY_WORDS},
    {"approved", WORDS_APPROVE, .takes = ANY_WORDS},
    {"reject", WORDS_REJECT, "ask_"},
    {"choose", WORDS_CHOOSE, "ask_", ONE_WORD},
};

static bool take_phrase(Slice *text, const char *phrase, Arena *arena) {
    EACH_PART (part, slice_of(phrase), ' ') {
        if (!slice_is_any_case(take_word(text), arena_text(arena, part))) {
            return false;
        }
    }
    return true;
}

Words words_read(Slice text, Arena *arena) {
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        Slice rest = text;
        if (!take_phrase(&rest, FORMS[i].phrase, arena)) {
            continue;
        }
        bool has_id = FORMS[i].id_prefix && slice_starts_with(rest, slice_of(FORMS[i].id_prefix));
        Slice id = has_id ? take_word(&rest) : S("");
        Slice value = FORMS[i].takes == ONE_WORD ? take_word(&rest) : rest;
        bool fits = FORMS[i].takes == ANY_WORDS ||
                    (!rest.len && (value.len > 0) == (FORMS[i].takes == ONE_WORD));
        if (fits && (has_id || FORMS[i].kind != WORDS_CHOOSE)) {
            return (Words){FORMS[i].kind, arena_text(arena, id), arena_text(arena, value)};
        }
    }
    return (Words){WORDS_PROMPT, "", ""};
}

bool words_ask_for_plan(Slice text) {
    Slice verb = take_word(&text);
    return slice_is_any_case(slice_is_any_case(verb, "please") ? take_word(&text) : verb, "plan");
}

Slice words_find_named_repo(Slice text) {
    while (text.len) {
        Slice word = take_word(&text);
        if (slice_take_prefix(&word, S("repo:")) || slice_take_prefix(&word, S("repo="))) {
            return word;
        }
    }
    return S("");
}

/* A word with several slashes is more often a file than a nested project, so those come last. */
Slices words_find_repos(Slice text, Arena *arena) {
    Slices found = {0};
    for (int wants_nested = 0; wants_nested <= 1; wants_nested++) {
        for (Slice rest = text; rest.len && found.count < REPO_WORDS_MAX;) {
            Slice word = take_word(&rest);
            size_t slashes = slice_count(word, S("/"));
            bool is_nested = slashes > 1 && !slice_contains(word, S("://"));
            if (slashes && is_nested == wants_nested) {
                *ARRAY_PUSH(arena, &found) = word;
            }
        }
    }
    return found;
}

void trigger_take_words(Trigger *trigger, Slice text, Arena *arena) {
    Slice rest = text;
    Slice code = take_word(&rest);
    code = slice_is_any_case(code, "connect") ? take_word(&rest) : code;
    bool is_code = slice_starts_with(code, S(CONNECTION_CODE_PREFIX "_")) && !rest.len;
    trigger->kind = is_code ? TRIGGER_CONNECT : TRIGGER_REQUEST;
    trigger->addressed |= is_code;
    trigger->text = is_code ? sha256_hex(code, arena) : arena_text(arena, slice_trim(text));
    trigger->repo = "";
}
