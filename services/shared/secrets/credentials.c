#include "services/shared/secrets/credentials.h"

#include <ctype.h>
#include <string.h>

#define LONG_WORD_BYTES 20
#define LONG_RUN_BYTES 8
#define KEY_RUN_BYTES 16
#define HEX_KEY_DIGITS 32
#define SHA1_DIGITS 40
#define SHA256_DIGITS 64
/* A credential may come this many words after its name, as in "the token for staging is X". */
#define WORDS_TO_KEY 4
#define SETTING_MAX_BYTES 200
#define SMALL_NUMBER_DIGITS 5
#define LEFT_OUT "[key left out]"

static const char CREDENTIAL_WORDS[] =
    "secret secrets token tokens key keys apikey password passwd pass passphrase pwd pw pin auth "
    "authorization bearer credential credentials private salt pepper seed signature signing cert "
    "dsn cookie webhook hook hmac jwt license licence otp mnemonic";
/* The last word of a name says what its value is. */
static const char SETTING_WORDS[] =
    "env environment stage mode profile host hostname domain origin origins port url uri endpoint "
    "region zone level format locale lang language timezone tz dir path file folder name user "
    "username db database schema bucket driver adapter provider backend engine connection channel "
    "protocol scheme encoding charset version model enabled disabled debug timeout ttl interval "
    "limit size count workers threads retries prefix options module type "
    "store disk stack mailer queue";
static const char COMMON_VALUES[] =
    "true false yes no on off null none enabled disabled production prod development dev staging "
    "test testing local localhost 127.0.0.1 0.0.0.0 debug info warn warning error utc default";

static bool is_among(const char *words, Slice word) {
    EACH_PART (each, slice_of(words), ' ') {
        if (each.len == word.len && strncasecmp(each.data, word.data, word.len) == 0) {
            return true;
        }
    }
    return false;
}

static int kind_of(char byte) {
    unsigned char value = (unsigned char)byte;
    return isdigit(value) ? '0' : isupper(value) ? 'A' : islower(value) ? 'a' : 0;
}

/* People's words change between digits, capitals and small letters less often than random ones. */
static bool changes_often(Slice run) {
    size_t changes = 0;
    for (size_t i = 1; i < run.len; i++) {
        int kind = kind_of(run.data[i]);
        int before = kind_of(run.data[i - 1]);
        changes += kind != before && !(before == 'A' && kind == 'a');
    }
    return changes * 4 > run.len;
}

static bool is_random(Slice run) {
    size_t digits = 0;
    for (size_t i = 0; i < run.len; i++) {
        digits += kind_of(run.data[i]) == '0';
    }
    return run.len >= LONG_RUN_BYTES && (digits * 2 > run.len || changes_often(run) ||
                                         (digits && run.len >= LONG_WORD_BYTES / 2 + 2));
}

static bool has_run(Slice text, bool (*test)(Slice run)) {
    size_t start = 0;
    for (size_t i = 0; i <= text.len; i++) {
        if (i == text.len || !kind_of(text.data[i])) {
            if (test((Slice){text.data + start, i - start})) {
                return true;
            }
            start = i + 1;
        }
    }
    return false;
}

static bool has_digit(Slice text) {
    for (size_t i = 0; i < text.len; i++) {
        if (kind_of(text.data[i]) == '0') {
            return true;
        }
    }
    return false;
}

bool looks_like_key(Slice word) {
    bool assigns = slice_contains(word, S("="));
    bool logs_in = slice_contains(word, S(":")) && slice_contains(word, S("@"));
    return assigns || logs_in || has_run(word, is_random) ||
           (word.len >= LONG_WORD_BYTES && has_digit(word));
}

bool names_credential(Slice word) {
    return is_among(CREDENTIAL_WORDS, word) || slice_is_any_case(slice_tail(word, 8), "password") ||
           slice_is_any_case(slice_tail(word, 6), "secret") ||
           slice_is_any_case(slice_tail(word, 5), "token");
}

/* A URL's login and query are where credentials go, and so is a path that nobody could guess. */
static bool is_plain(Slice value) {
    return value.len <= SETTING_MAX_BYTES && slice_is_word(value, " .,:/_-+~*[]") &&
           !has_run(value, is_random);
}

bool looks_like_setting(const char *name, Slice value) {
    Slice last = S("");
    bool credential = false;
    for (Slice rest = slice_of(name); rest.len;) {
        last = slice_split(&rest, '_');
        credential |= names_credential(last);
    }
    if (names_credential(last)) {
        return false;
    }
    int64_t number = 0;
    if (is_among(COMMON_VALUES, value) ||
        (value.len <= SMALL_NUMBER_DIGITS && slice_to_int(value, &number))) {
        return true;
    }
    return !credential && is_among(SETTING_WORDS, last) && is_plain(value);
}

static bool is_key_run(Slice run) {
    return run.len >= KEY_RUN_BYTES && has_digit(run) && changes_often(run);
}

/* Hexadecimal of a commit's or a digest's length is one of those, unless it is called a key. */
static bool is_key(Slice word, bool is_named) {
    if (strspn(word.data, "0123456789abcdef") < word.len) {
        return has_run(word, is_key_run);
    }
    return word.len >= HEX_KEY_DIGITS && is_key_run(word) &&
           (is_named || (word.len != SHA1_DIGITS && word.len != SHA256_DIGITS));
}

/* A variable's last word says what its value is. */
static bool names_key(Slice word) {
    const char *last = memrchr(word.data, '_', word.len);
    word = last ? slice_skip(word, (size_t)(last + 1 - word.data)) : word;
    return is_among("secret token key apikey password bearer credential", word);
}

/* `rest` follows a URL's "://". The result is empty if the URL has no password. */
static Slice password_of(const char *rest) {
    const char *colon = rest + strcspn(rest, ":/@ \n");
    if (*colon != ':') {
        return S("");
    }
    Slice password = {colon + 1, strcspn(colon + 1, "/@ \n")};
    return password.data[password.len] == '@' ? password : S("");
}

const char *without_keys(Arena *arena, const char *text) {
    SCOPED(Buf) out = {0};
    int suspects = 0;
    while (*text) {
        Slice word = {text, 0};
        while (kind_of(text[word.len]) || text[word.len] == '_' || text[word.len] == '-') {
            word.len++;
        }
        Slice password = strncmp(text, "://", 3) == 0 ? password_of(text + 3) : S("");
        if (password.len) {
            buf_add(&out, (Slice){text, (size_t)(password.data - text)});
            buf_add(&out, S(LEFT_OUT));
            text = password.data + password.len;
        } else if (word.len) {
            buf_add(&out, is_key(word, suspects > 0) ? S(LEFT_OUT) : word);
            /* "The key was fixed in commit X" names a commit. */
            suspects = slice_is_any_case(word, "commit") || slice_is_any_case(word, "in")
                           ? 0
                           : suspects - (suspects > 0);
            suspects = names_key(word) ? WORDS_TO_KEY : suspects;
            text += word.len;
        } else {
            buf_add_byte(&out, *text++);
        }
    }
    return arena_text(arena, buf_slice(&out));
}
