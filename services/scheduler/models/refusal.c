#include "services/scheduler/models/refusal.h"

#include <string.h>

#define QUOTED_MAX_BYTES 500
#define SHORTEST_SECRET_BYTES 8

/* Which of `words`, separated by "|", the error's type, code or message holds. */
static bool mentions(const json_t *body, const char *words) {
    static const char *const PLACES[] = {"error.type", "error.code", "error.message",
                                         "error.details.error_code"};
    for (Slice rest = slice_of(words); rest.len;) {
        Slice word = slice_split(&rest, '|');
        for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
            if (slice_contains(json_slice_at(body, PLACES[i]), word)) {
                return true;
            }
        }
    }
    return false;
}

static Slice providers_words(const json_t *body, Slice fallback) {
    static const char *const PLACES[] = {"error.message", "error", "message", "detail"};
    Slice words = S("");
    for (size_t i = 0; i < COUNT_OF(PLACES) && words.len == 0; i++) {
        words = json_slice_at(body, PLACES[i]);
    }
    return slice_head(slice_trim(words.len ? words : fallback), QUOTED_MAX_BYTES);
}

/* In tokens, images or bytes. Some providers also say 413 of a limit on tokens per minute. */
static bool asks_for_less(const json_t *body, int64_t status) {
    return mentions(body, "prompt is too long|context_length_exceeded|exceed_context_size_error|"
                          "maximum context length|exceeds the maximum number of tokens allowed|"
                          "many-image|Too much media") ||
           (status == 413 && !mentions(body, "rate_limit_exceeded"));
}

/* The causes that a status code alone does not tell, and that no retry cures. */
static bool known_cause(const json_t *body, int64_t status, Slice words, Error *err) {
    if (asks_for_less(body, status)) {
        return !fail(err, ERR_CONTEXT_OVERFLOW,
                     "the conversation does not fit the model's context window (%.*s)",
                     SLICE_ARG(words));
    }
    if (mentions(body, "insufficient_quota|billing_error|enforced_spend_limit_reached")) {
        return !fail(err, "model_billing", "the model provider's account is out of credit (%.*s)",
                     SLICE_ARG(words));
    }
    return false;
}

static bool status_is_transient(int64_t status) {
    return status == 408 || status == 409 || status == 429 || status >= 500;
}

void refusal_in_stream(const json_t *event, Error *err) {
    Slice words = providers_words(event, S("no reason given"));
    int64_t status = json_int_at(event, "error.code");
    if (known_cause(event, status, words, err)) {
        return;
    }
    bool lasting = status ? !status_is_transient(status)
                          : mentions(event, "invalid_request_error|authentication_error|"
                                            "permission_error|not_found_error");
    error_set(err, ERR_MODEL, !lasting, "the model failed while replying: %.*s", SLICE_ARG(words));
}

void refusal_from_reply(const Model *model, const HttpReply *reply, Error *err) {
    OWNED(json_t) parsed = json_parse_repairing(buf_slice(&reply->body), IGNORE_ERROR);
    const json_t *body = json_is_array(parsed) ? json_array_get(parsed, 0) : parsed;
    Slice words = providers_words(body, slice_first_line(buf_slice(&reply->body)));
    int status = reply->status;
    if (known_cause(body, status, words, err)) {
        return;
    }
    if (status == 401 || status == 403) {
        fail(err, "model_auth", "the model provider refused the key; check %s (HTTP %d: %.*s)",
             model->endpoint.key_variable, status, SLICE_ARG(words));
    } else if (status == 404 || status / 100 == 3) {
        fail(err, "model_not_found", "%s was not found; check its name and %s (HTTP %d: %.*s)",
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
    Slice key = slice_of(model->endpoint.key);
    for (size_t at; key.len >= SHORTEST_SECRET_BYTES &&
                    (at = slice_find(slice_of(err->message), key)) != NOT_FOUND;) {
        memcpy(err->message + at, "[key]", S("[key]").len);
        memmove(err->message + at + S("[key]").len, err->message + at + key.len,
                strlen(err->message + at + key.len) + 1);
    }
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
