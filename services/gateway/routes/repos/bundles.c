/* Repositories that no forge has, which are uploaded as git bundles. */
#include "services/gateway/app/sessions.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/routes.h"
#include "services/shared/repo.h"

#define BUNDLE_MAX_BYTES GIB
#define BUNDLES_A_MINUTE 20
#define BUNDLE_KEPT_S 3600
#define NAME_MAX_BYTES 100

/* To know a blob's id is not to have its content, so a session takes only its maker's upload. */
static Slice receipt_key(Call *call, const char *blob) {
    return slice_of(arena_printf(call->arena, "outboard:bundles:%s:%s", call->caller.user, blob));
}

static bool read_name(Call *call, const char **out) {
    if (!call_query_text(call, "name", NAME_MAX_BYTES, out)) {
        return false;
    }
    *out = **out ? *out : "checkout";
    return slice_is_word(slice_of(*out), "-_.") ||
           fail(&call->err, ERR_INVALID, "may have only letters, digits, ., - and _") ||
           call_refuse_query(call, "name");
}

static bool check_size(Call *call, uint64_t size) {
    if (size > BUNDLE_MAX_BYTES) {
        call->status = 413;
        return fail(&call->err, ERR_TOO_LARGE, "the body is over %ld bytes", BUNDLE_MAX_BYTES);
    }
    return true;
}

static bool receive(Call *call, BlobWriter *writer) {
    const HttpMessage *message = &call->http->message;
    uint64_t size = 0;
    while (message->stage != HTTP_COMPLETE) {
        if (!http_read_piece(call->http, &call->err)) {
            call->status = error_is(&call->err, ERR_TIMEOUT) ? 408 : 400;
            return false;
        }
        size += message->body.len;
        if (!check_size(call, size) || !blob_write(writer, buf_slice(&message->body), &call->err)) {
            return false;
        }
    }
    if (size == 0) {
        call->status = 422;
        return fail(&call->err, ERR_INVALID, "the body must be the bundle, and is empty");
    }
    return true;
}

bool post_bundle(Call *call) {
    const char *name = NULL;
    if (!read_name(call, &name) || !check_size(call, call->http->message.content_length) ||
        !rate_limit_costly(call, "bundles", BUNDLES_A_MINUTE)) {
        return false;
    }
    OWNED(BlobWriter) writer = blob_create(&call->gateway->blobs, &call->err);
    const char *id =
        writer && receive(call, writer) ? blob_commit(writer, call->arena, &call->err) : NULL;
    if (!id) {
        return false;
    }
    Slices note =
        SLICES(S("SET"), receipt_key(call, id), slice_of(name), S("EX"), SLICE_INT(BUNDLE_KEPT_S));
    OWNED(redisReply) noted =
        redis_call(call->gateway->queue->redis, note, REDIS_CALL_MS, &call->err);
    if (noted) {
        http_respond_json(call->http, 201, json_pack("{ss}", "id", id));
    }
    return noted != NULL;
}

bool call_bundle(Call *call, Checkout *checkout) {
    const char *blob = NULL;
    if (!call_string(call, "bundle", false, ID_MAX_BYTES, &blob)) {
        return false;
    }
    if (!json_is_string(json_at(call->body, "bundle"))) {
        return true;
    }
    if (*checkout->repo || json_is_array(json_at(call->body, "repos")) ||
        json_is_string(json_at(call->body, "snapshot"))) {
        fail(&call->err, ERR_INVALID, "cannot go with `repo`, `repos` or `snapshot`");
        return call_refuse(call, "bundle");
    }
    OWNED(redisReply) name =
        redis_call(call->gateway->queue->redis, SLICES(S("GET"), receipt_key(call, blob)),
                   REDIS_CALL_MS, &call->err);
    if (!name) {
        return false;
    }
    if (!redis_slice(name).len || !blob_renew(&call->gateway->blobs, blob)) {
        fail(&call->err, ERR_INVALID, "is not one that you uploaded in the last hour");
        return call_refuse(call, "bundle");
    }
    checkout->repo = arena_printf(call->arena, UPLOAD_PREFIX "%.*s", SLICE_ARG(redis_slice(name)));
    checkout->upload = blob;
    return true;
}
