/* One request to a model's provider, and its streamed reply. */
#pragma once

#include "common/http/client.h"
#include "services/scheduler/models/hosts/host.h"
#include "services/scheduler/models/model.h"

/* The options that follow from the model alone. */
RequestOptions exchange_options(const Model *model, const char *effort);

/* Writes a request that stands alone, and is as small as one with those options can be. */
void exchange_write_probe(Buf *out, const Model *model, const RequestOptions *options);

/*
 * Sends `body`, which it may free early, and feeds `reply`. A `timeout_ms` of 0 allows for the
 * slowest of models. Errors hold no key.
 */
bool exchange_run(HttpClient *http, CredentialCache *credentials, const Model *model, Buf *body,
                  int64_t timeout_ms, ReplyDraft *reply, Error *err);
