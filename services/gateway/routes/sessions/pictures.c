#include "services/gateway/routes/sessions/pictures.h"

#include "common/crypto/encoding.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/rows.h"
#include "services/shared/picture.h"

#define PICTURES_MAX 10

/* No text in an event can pass for this, since there its quotes would be escaped. */
static const char IS_NAMED[] =
    "SELECT FROM events WHERE session_id = $1 AND type IN ('message.user', 'tool.finished')"
    " AND position(convert_to('\"image_id\":\"' || $2 || '\"', 'UTF8') IN payload) > 0 LIMIT 1";

/* The bytes decide its type, since a file's name is often wrong about that. */
static bool decode(const json_t *given, Buf *bytes, Picture *out, Error *err) {
    Slice data = json_slice_at(given, json_is_string(given) ? "" : "data");
    if (slice_starts_with(data, S("data:"))) {
        slice_split(&data, ',');
    }
    if (!data.len || !base64_decode(bytes, data)) {
        return fail(err, ERR_INVALID, "its `data` must be base64, or a data: URL with that");
    }
    return picture_check(buf_slice(bytes), out, err);
}

bool call_pictures(Call *call, Blocks *out) {
    const json_t *given = json_at(call->body, "images");
    if ((given && !json_is_null(given) && !json_is_array(given)) ||
        json_array_size(given) > PICTURES_MAX) {
        fail(&call->err, ERR_INVALID, "must be a list of at most %d", PICTURES_MAX);
        return call_refuse(call, "images");
    }
    for (size_t i = 0; i < json_array_size(given); i++) {
        SCOPED(Buf) bytes = {0};
        Picture picture;
        if (!decode(json_array_get(given, i), &bytes, &picture, &call->err)) {
            error_prefix(&call->err, "number %zu", i + 1);
            return call_refuse(call, "images");
        }
        const char *blob =
            blob_save(&call->gateway->blobs, buf_slice(&bytes), call->arena, &call->err);
        if (!blob) {
            return false;
        }
        *ARRAY_PUSH(call->arena, out) =
            (Block){BLOCK_PICTURE, .media_type = picture.media_type, blob};
    }
    return true;
}

bool get_picture(Call *call) {
    SCOPED(Buf) bytes = {.limit = PICTURE_MAX_BYTES + 1};
    if (!row_changed(call->gateway->database, IS_NAMED,
                     PG_PARAMS(pg_text(call->id), pg_text(call->inner_id)), ERR_NOT_FOUND,
                     "no event of the session names that image", &call->err) ||
        !blob_load(&call->gateway->blobs, call->inner_id, &bytes, &call->err)) {
        return false;
    }
    const char *type = picture_type(buf_slice(&bytes));
    http_respond(call->http, 200, type ? type : "application/octet-stream", buf_slice(&bytes));
    return true;
}
