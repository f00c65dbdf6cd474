/* A provider's errors, as words that a user can act on and a verdict on whether to try again. */
#pragma once

#include "common/http/client.h"
#include "services/scheduler/models/endpoint.h"

#define ERR_MODEL "model_error"
#define ERR_MODEL_AUTH "model_auth"
#define ERR_MODEL_NOT_FOUND "model_not_found"

/* Takes a reply that is not 2xx, by the retry rules of the providers' own SDKs. */
void refusal_from_reply(const Model *model, const HttpReply *reply, Error *err);
/* Takes an event with an `error`, which comes after a 200. */
void refusal_in_stream(const json_t *event, Error *err);
/* Takes the key out of a message, as some servers echo it. */
void refusal_scrub(const Model *model, Error *err);
/* Adds to the error of a call that got no whole reply. Returns false. */
bool refusal_explain_silence(const Model *model, Arena *arena, Error *err);

/* Whether the provider would not take that request, though it might take another. */
bool refusal_is_of_request(const Error *err);
/* The quirks that it points to, of those that the model is not yet known to have. */
unsigned refusal_quirks(const Model *model, const Error *err);
bool refusal_blames_reasoning(const Error *err);
/* The window that it names, if that fits a refused request of about `tokens`; or else 0. */
int64_t refusal_window(const Error *err, int64_t tokens);
/*
 * An error may hold other numbers, such as a code or a position, and a false window would have
 * every session on the model compact at every step. `understood` is whether its words said "too
 * long", and `answered_tokens` is how much of the conversation the model has taken before.
 */
bool refusal_window_is_credible(int64_t window, bool understood, int64_t answered_tokens);
