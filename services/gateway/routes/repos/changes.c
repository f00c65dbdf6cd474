/* The routes of what sessions have changed: diffs, patches and pull requests. */
#include "common/io/file.h"
#include "proto/messages/forge_runs.h"
#include "services/gateway/app/diffs.h"
#include "services/gateway/app/pull_requests.h"
#include "services/gateway/app/session_fields.h"
#include "services/gateway/routes/handlers.h"

#define PATCH_TYPE "text/x-diff"

#define LOOKUP_WAIT_MS (20 * SECOND_MS)

static bool respond_patch(Call *call, const OpenPatch *patch) {
    SCOPED(Fd) fd = patch->fd;
    if (patch->redacted) {
        http_set_header(call->http, "Outboard-Redacted", "true");
    }
    if (fd < 0) {
        http_respond(call->http, 200, PATCH_TYPE, S(""));
    } else {
        http_respond_file(call->http, PATCH_TYPE, fd, patch->size);
    }
    return true;
}

bool get_diff(Call *call) {
    bool stored = false;
    OpenPatch patch;
    return query_flag(call, "stored", &stored) && diff_open(call->ctx, call->id, stored, &patch) &&
           respond_patch(call, &patch);
}

bool get_patch(Call *call) {
    OpenPatch patch;
    return patch_open(call->ctx, call->id, call->inner_id, &patch) && respond_patch(call, &patch);
}

static json_t *pull_json(const PullStack *stack, const Checkout *layer, const CachedPull *pull) {
    json_t *entry = pull_request_json(stack, layer);
    json_object_set_new(entry, "seen_at", json_time(pull->seen_ms));
    json_object_update_new(entry, pull_state_json(&pull->state));
    if (!text_empty(pull->error)) {
        json_object_set_new(entry, "error", json_string(pull->error));
    }
    return entry;
}

bool get_pull_requests(Call *call) {
    StoredSession session;
    if (!session_load(call->ctx, call->id, &session)) {
        return false;
    }
    Deadline deadline = deadline_in(LOOKUP_WAIT_MS);
    json_t *list = json_array();
    EACH (checkout, session.state->checkouts) {
        PullStack stack = stack_of(session.state->layers, checkout);
        for (size_t i = 0; i < stack.count; i++) {
            const Checkout *layer = stack.items[i];
            if (*layer->remote.pull_request_url) {
                CachedPull pull = pull_cache_get(call->gateway, layer, deadline, call->arena);
                json_array_append_new(list, pull_json(&stack, layer, &pull));
            }
        }
    }
    return respond_json(call, 200, json_pack("{so}", "pull_requests", list));
}

bool post_revert(Call *call) {
    SessionOptions options;
    int64_t number = 0;
    const char *session = NULL;
    return session_options_read(call->body, &options) &&
           field_int(call->body, "number", (Range){1, INT32_MAX}, &number) &&
           pull_request_revert(call->ctx, &call->made, options, number, &session) &&
           respond_accepted(call, session);
}
