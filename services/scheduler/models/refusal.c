#include "services/scheduler/models/refusal.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define QUOTED_MAX_BYTES 500
#define WINDOW_MIN_TOKENS 2048

/* Whether `text` holds one of `phrases`, which are separated by "|", in any case. */
static bool says(const char *text, const char *phrases) {
    EACH_PART (phrase, slice_of(phrases), '|') {
        for (const char *at = text; *at; at++) {
            if (strncasecmp(at, phrase.data, phrase.len) == 0) {
                return true;
            }
        }
    }
    return false;
}

/* Does the same for all the places in which providers name an error. */
static bool mentions(const json_t *body, const char *phrases) {
    EACH (place, STRINGS("error.type", "error.code", "error.message", "error.details.error_code",
                         "error.metadata.raw", "error", "type", "code", "message", "detail")) {
        char text[ERROR_MESSAGE_BYTES];
        snprintf(text, sizeof text, "%s", json_text_at(body, *place));
        if (says(text, phrases)) {
            return true;
        }
    }
    return false;
}

/* Gemini puts the error in an array. */
static json_t *parse_body(Slice text) {
    OWNED(json_t) parsed = json_parse_repairing(text, IGNORE_ERROR);
    return json_incref(json_is_array(parsed) ? json_array_get(parsed, 0) : parsed);
}

/* Mistral's is an object that lists what is wrong with each field. */
static Slice message_in(const json_t *body, Arena *arena) {
    EACH (place, STRINGS("error.message", "error", "message", "Message", "detail")) {
        const json_t *value = json_at(body, *place);
        if (json_string_length(value)) {
            return arena_copy(arena, json_slice_at(value, ""));
        }
        if (json_array_size(value) || json_at(value, "detail")) {
            return json_dump_in(arena, value);
        }
    }
    return S("");
}

/* OpenRouter says only that its provider failed, and passes that provider's own body on. */
static Slice providers_words(const json_t *body, Slice fallback, Arena *arena) {
    const json_t *raw = json_at(body, "error.metadata.raw");
    OWNED(json_t) upstream = parse_body(json_slice_at(raw, ""));
    Slice words = S("");
    EACH (choice, SLICES(message_in(upstream ? upstream : raw, arena), json_slice_at(raw, ""),
                         message_in(body, arena), fallback)) {
        words = words.len ? words : slice_head(slice_trim(*choice), QUOTED_MAX_BYTES);
    }
    int64_t window = json_int_at(body, "error.n_ctx"); /* llama.cpp sends this. */
    return window ? slice_of(arena_printf(arena, "%.*s; the window is %" PRId64 " tokens",
                                          SLICE_ARG(words), window))
                  : words;
}

/*
 * In tokens, images or bytes. Some providers also say 413 of a limit on tokens per minute. Words
 * that are not here are found out by the caller, at the price of a small request.
 */
static bool asks_for_less(const json_t *body, int64_t status) {
    if (status == 429 || mentions(body, "rate_limit_exceeded")) {
        /* No wait helps a request that is larger than a whole minute's allowance. */
        return mentions(body, "tokens must be reduced");
    }
    return status == 413 ||
           mentions(body, "prompt is too long|input is too long|prompt too long|prompt_too_long|"
                          "context_length_exceeded|exceed_context_size|maximum context length|"
                          "maximum prompt length|maximum model length|exceed context limit|"
                          "exceeds the context|exceeds the available context|"
                          "exceeds the maximum number of tokens allowed|"
                          "reduce the length of the messages|many-image|too much media");
}

/* The causes that a status code alone does not tell, and that no retry cures. */
static bool known_cause(const json_t *body, int64_t status, Slice words, Error *err) {
    if (asks_for_less(body, status)) {
        return !fail(err, ERR_CONTEXT_OVERFLOW,
                     "the conversation does not fit the model's context window (%.*s)",
                     SLICE_ARG(words));
    }
    /* OpenRouter says this with 404, and llama.cpp with 500. */
    if (mentions(body, "support image input|image input is not supported")) {
        return !fail(err, ERR_MODEL, "the model takes no images (%.*s)", SLICE_ARG(words));
    }
    if (mentions(body, "insufficient_quota|billing_error|enforced_spend_limit_reached")) {
        return !fail(err, "model_billing", "the model provider's account is out of credit (%.*s)",
                     SLICE_ARG(words));
    }
    return false;
}

static bool status_is_transient(int64_t status) {
    return status == 408 || status == 409 || status == 429 ||
           (status >= 500 && status != 501 && status != 505);
}

void refusal_in_stream(const json_t *event, Error *err) {
    SCOPED(Arena) arena = {0};
    Slice words = providers_words(event, S("no reason given"), &arena);
    int64_t status = json_int_at(event, "error.code");
    if (known_cause(event, status, words, err)) {
        return;
    }
    bool lasting = status ? !status_is_transient(status)
                          : mentions(event, "invalid_request_error|authentication_error|"
                                            "permission_error|not_found_error|invalid_prompt|"
                                            "invalid_image|invalid_encrypted_content");
    error_set(err, ERR_MODEL, !lasting, "the model failed while replying: %.*s", SLICE_ARG(words));
}

void refusal_from_reply(const Model *model, const HttpReply *reply, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(json_t) body = parse_body(buf_slice(&reply->body));
    Slice words = providers_words(body, slice_first_line(buf_slice(&reply->body)), &arena);
    int status = reply->status;
    if (known_cause(body, status, words, err)) {
        return;
    }
    if (status == 401 || status == 403 ||
        (status == 400 && mentions(body, "valid API key|API key not valid"))) {
        fail(err, ERR_MODEL_AUTH, "the model provider refused the key; check %s (HTTP %d: %.*s)",
             model->endpoint.key_variable, status, SLICE_ARG(words));
    } else if (status == 404 || status == 405 || status == 501 || status / 100 == 3 ||
               mentions(body, "model identifier is invalid")) {
        fail(err, ERR_MODEL_NOT_FOUND, "%s was not found; check its name and %s (HTTP %d: %.*s)",
             model->name, model->endpoint.url_variable, status, SLICE_ARG(words));
    } else {
        fail(err,
             status == 429   ? "model_rate_limited"
             : status == 402 ? "model_billing"
                             : ERR_MODEL,
             "the provider of %s answered HTTP %d: %.*s", model->name, status, SLICE_ARG(words));
    }
    const char *advice = http_header(&reply->headers, "x-should-retry");
    err->transient = *advice ? text_equal(advice, "true") : status_is_transient(status);
    double wait_ms = strtod(http_header(&reply->headers, "retry-after-ms"), NULL);
    err->retry_after_ms =
        wait_ms > 0 && wait_ms < INT32_MAX ? (int64_t)wait_ms : http_retry_after_ms(reply);
}

void refusal_scrub(const Model *model, Error *err) {
    error_hide(err, model->endpoint.key);
}

bool refusal_explain_silence(const Model *model, Arena *arena, Error *err) {
    if (!error_is(err, ERR_UNAVAILABLE) && !error_is(err, ERR_TIMEOUT)) {
        return false;
    }
    error_reword(err, "model_unreachable", "no answer from the model at %s (%s): %s",
                 url_without_login(model->endpoint.base_url, arena), model->endpoint.url_variable,
                 err->message);
    return false;
}

bool refusal_is_of_request(const Error *err) {
    return !err->transient && error_is(err, ERR_MODEL);
}

unsigned refusal_quirks(const Model *model, const Error *err) {
    static const struct {
        const char *phrases;
        Quirk quirk;
    } SIGNS[] = {
        {"after role 'tool'", QUIRK_NO_USER_AFTER_TOOL},
        {"thought_signature|thought signature", QUIRK_SIGNED_CALLS},
        {"must be passed back|missing `reasoning_content|reasoning_content is missing",
         QUIRK_REASONING_CONTENT},
        {"v1/responses|Responses API", QUIRK_NEEDS_RESPONSES},
        {"tools with reasoning_effort", QUIRK_CHAT_CANNOT_REASON},
        {"stream_options", QUIRK_NO_STREAM_OPTIONS},
        {"prompt_cache_key", QUIRK_NO_CACHE_KEY},
        {"reasoning summaries|reasoning.summary", QUIRK_NO_SUMMARIES},
        {"'custom'|\"custom\"|`custom`|custom tool|custom_tool", QUIRK_NO_CUSTOM_TOOLS},
    };
    bool not_found = error_is(err, ERR_MODEL_NOT_FOUND);
    if (!not_found && !refusal_is_of_request(err)) {
        return 0;
    }
    /* It may be behind a proxy that knows only the older API. */
    unsigned quirks = not_found && model->chose_responses ? QUIRK_NO_RESPONSES : 0;
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++) {
        quirks |= says(err->message, SIGNS[i].phrases) ? SIGNS[i].quirk : 0;
    }
    if (model->dialect != &OPENAI_DIALECT) {
        quirks &= ~(unsigned)QUIRK_NEEDS_RESPONSES;
    }
    if (model->dialect != &RESPONSES_DIALECT || !(model->profile.quirks & QUIRK_CUSTOM_TOOLS)) {
        quirks &= ~(unsigned)QUIRK_NO_CUSTOM_TOOLS;
    }
    return quirks & ~model->profile.quirks;
}

bool refusal_blames_reasoning(const Error *err) {
    return says(err->message, "signature|`thinking`|encrypted|reasoning");
}

/* Takes the next number that stands by itself, and may have commas in it. Returns 0 at the end. */
static int64_t next_number(const char *text, const char **at) {
    while (**at) {
        const char *start = (*at)++;
        bool joined =
            start > text && (isalnum((unsigned char)start[-1]) || strchr("-_./", start[-1]));
        if (!isdigit((unsigned char)*start) || joined) {
            continue;
        }
        int64_t number = 0;
        for (*at = start;
             isdigit((unsigned char)**at) || (**at == ',' && isdigit((unsigned char)(*at)[1]));
             ++*at) {
            number = **at == ',' ? number : min_int(number * 10 + (**at - '0'), INT32_MAX);
        }
        if (number >= WINDOW_MIN_TOKENS && !isalpha((unsigned char)**at) && **at != '-') {
            return number;
        }
    }
    return 0;
}

static bool is_round(int64_t number) {
    return number % 1000 == 0 || number % 512 == 0;
}

/*
 * Whatever its words, such an error names the window, and often the request's size and its parts.
 * The largest number is then that size, unless it alone looks like a window.
 */
int64_t refusal_window(const Error *err, int64_t tokens) {
    int64_t largest = 0;
    int64_t second = 0;
    const char *at = err->message;
    for (int64_t number; (number = next_number(err->message, &at));) {
        if (number != largest) {
            second = max_int(second, min_int(number, largest));
            largest = max_int(largest, number);
        }
    }
    int64_t window = !second || (is_round(largest) && !is_round(second)) ? largest : second;
    /* Limits on bytes and pixels are told in the same way, and our own count is only a guess. */
    bool of_tokens = !says(err->message, "bytes|pixels|images|characters");
    return of_tokens && window < tokens * 3 ? window : 0;
}

bool refusal_window_is_credible(int64_t window, bool understood, int64_t answered_tokens) {
    /* Our own count errs on the high side. */
    bool held_them = window >= answered_tokens * 3 / 4;
    return understood ? is_round(window) || held_them : is_round(window) && held_them;
}
