#include "services/driver/broker/origin.h"

#include "common/crypto/encoding.h"
#include "common/http/server.h"
#include "common/io/file.h"
#include "proto/messages/queries.h"
#include "proto/messages/sandbox_jobs.h"
#include "services/driver/broker/decoder.h"

#include <inttypes.h>

#define BODY_MAX_BYTES (4 * MIB)
#define BATCH_OBJECTS_MAX 1000
/* All that is read passes through the blob store, and all that is asked reaches the forge. */
#define READ_MAX_BYTES (20 * GIB)
#define REQUESTS_PER_MINUTE 300
#define ANSWER_MS (30 * MINUTE_MS)
/* A worker that is busy or restarting is waited for. */
#define WORKER_WAIT_MS MINUTE_MS
#define WORKER_RETRY_MS 500

#define LFS_TYPE "application/vnd.git-lfs+json"
#define PACK_TYPE "application/x-git-upload-pack-result"
#define CAPABILITIES "000eversion 2\n000cls-refs\n0012fetch=shallow\n0000"
#define NO_PUSH                                                                                   \
    "You need not push. Your commits, and whatever is left uncommitted, are published when your " \
    "turn ends."

typedef struct {
    Egress *egress;
    HttpRequest *http;
    Arena *arena;
    OriginRequest request;
    Slice rest; /* This follows the route's own part of the path. */
} OriginCall;

/* The forge's host is kept in the path, so that a submodule's relative URL resolves as it should.
 */
static Slice path_of(const char *repo) {
    Slice path = slice_of(repo);
    size_t scheme = slice_find(path, S("://"));
    path = scheme == NOT_FOUND ? path : slice_skip(path, scheme + S("://").len);
    slice_take_prefix(&path, S("/"));
    slice_take_suffix(&path, S(".git"));
    return path;
}

const char *origin_url(const char *repo, Arena *arena) {
    SCOPED(Buf) url = {0};
    buf_add(&url, S("http://" ORIGIN_HOST));
    for (Slice rest = path_of(repo); rest.len;) {
        buf_add_byte(&url, '/');
        percent_encode(&url, slice_split(&rest, '/'));
    }
    return arena_printf(arena, "%s.git", buf_text(&url));
}

/* Git shows the body of a refusal if it is plain text. */
static void refuse_git(HttpRequest *http, int status, const char *reason) {
    http_respond(http, status, "text/plain",
                 slice_of(arena_printf(&http->arena, "outboard: %s\n", reason)));
}

static void respond_lfs(OriginCall *call, int status, json_t *body) {
    http_respond(call->http, status, LFS_TYPE, json_dump_in(call->arena, body));
    json_decref(body);
}

static void refuse_lfs(OriginCall *call, int status, const char *reason) {
    respond_lfs(call, status, json_pack("{so}", "message", json_text(slice_of(reason))));
}

/* Git compresses all but its shortest requests. */
static bool decode_body(OriginCall *call, Slice *out, Error *err) {
    const HttpMessage *message = &call->http->message;
    OWNED(Decoder) decoder = decoder_new(http_header(&message->headers, "Content-Encoding"), err);
    SCOPED(Buf) body = {0};
    SCOPED(Buf) piece = {0};
    Slice input = buf_slice(&message->body);
    do {
        if (!decoder || !decoder_next(decoder, &input, &piece, err)) {
            return false;
        }
        buf_add(&body, buf_slice(&piece));
        if (body.len > BODY_MAX_BYTES) {
            return fail(err, ERR_TOO_LARGE, "the request is over %ld MiB", BODY_MAX_BYTES / MIB);
        }
    } while (piece.len);
    *out = arena_copy(call->arena, buf_slice(&body));
    return true;
}

static bool count_use(Egress *egress, int64_t bytes, Error *err) {
    if (!deadline_left_ms(egress->origin_minute)) {
        egress->origin_minute = deadline_in(MINUTE_MS);
        egress->origin_requests = 0;
    }
    if (++egress->origin_requests > REQUESTS_PER_MINUTE) {
        return fail(err, ERR_TOO_LARGE, "a sandbox may ask `origin` %d times a minute",
                    REQUESTS_PER_MINUTE);
    }
    if (bytes > READ_MAX_BYTES - egress->origin_bytes) {
        return fail(err, ERR_TOO_LARGE, "a sandbox may read %ld GiB from `origin` until it sleeps",
                    READ_MAX_BYTES / GIB);
    }
    egress->origin_bytes += bytes;
    return true;
}

static const OriginResult *ask_worker(OriginCall *call, int64_t bytes, Error *err) {
    if (!count_use(call->egress, bytes, err)) {
        return NULL;
    }
    for (Deadline patience = deadline_in(WORKER_WAIT_MS);;) {
        const OriginResult *result =
            query_ask(call->egress->broker->queries, &QUERY_ORIGIN, &call->request,
                      deadline_in(ANSWER_MS), call->arena, err);
        if (result || !error_is(err, ERR_UNAVAILABLE) || !deadline_left_ms(patience) ||
            !fiber_sleep(WORKER_RETRY_MS, err)) {
            return result;
        }
    }
}

/* Returns the blob's size, or -1 if it has not responded. */
static int64_t respond_with_blob(OriginCall *call, const char *type, const char *id, Error *err) {
    int64_t size = 0;
    SCOPED(Fd) blob = blob_open(call->egress->broker->blobs, id, &size, err);
    if (blob < 0) {
        return -1;
    }
    http_respond_file(call->http, type, blob, size);
    return size;
}

static void advertise(OriginCall *call) {
    HttpRequest *http = call->http;
    Slice version = slice_of(http_header(&http->message.headers, "Git-Protocol"));
    if (!slice_is(http_query(http, "service"), "git-upload-pack")) {
        refuse_git(http, 403, NO_PUSH);
    } else if (!slice_contains(version, S("version=2"))) {
        refuse_git(http, 400, "`origin` speaks only version 2 of git's protocol");
    } else {
        http_respond(http, 200, "application/x-git-upload-pack-advertisement", S(CAPABILITIES));
    }
}

static void upload_pack(OriginCall *call) {
    Error err;
    const OriginResult *result =
        decode_body(call, &call->request.command, &err) ? ask_worker(call, 0, &err) : NULL;
    if (result && !*result->blob) {
        http_respond(call->http, 200, PACK_TYPE, result->response);
        return;
    }
    int64_t sent = result ? respond_with_blob(call, PACK_TYPE, result->blob, &err) : -1;
    if (sent >= 0) {
        call->egress->origin_bytes += sent;
        return;
    }
    /* At this point git shows only an error in its own protocol. */
    Slice line = slice_of(arena_printf(call->arena, "ERR outboard: %s\n", err.message));
    http_respond(call->http, 200, PACK_TYPE,
                 slice_of(arena_printf(call->arena, "%04zx%s", line.len + 4, line.data)));
}

/* A link bears a signature of this, since a blob's id alone must open nothing. */
static Slice link_claim(const OriginCall *call, const char *id) {
    return slice_of(arena_printf(call->arena, "%s %s", call->request.session, id));
}

static bool read_batch(OriginCall *call, int64_t *bytes, Error *err) {
    OWNED(json_t) batch = json_parse(buf_slice(&call->http->message.body), err);
    const json_t *objects = json_at(batch, "objects");
    if (!batch) {
        return false;
    }
    if (!text_equal(json_text_at(batch, "operation"), "download")) {
        return fail(err, ERR_INVALID, NO_PUSH);
    }
    if (json_array_size(objects) > BATCH_OBJECTS_MAX) {
        return fail(err, ERR_TOO_LARGE, "a batch may have %d objects", BATCH_OBJECTS_MAX);
    }
    for (size_t i = 0; i < json_array_size(objects); i++) {
        Slice id = json_slice_at(json_array_get(objects, i), "oid");
        int64_t size = json_int_at(json_array_get(objects, i), "size");
        if (!blob_id_valid(id) || size < 0) {
            return fail(err, ERR_INVALID, "each object needs a SHA-256 and a size");
        }
        *ARRAY_PUSH(call->arena, &call->request.objects) =
            (LfsObject){arena_text(call->arena, id), size};
        *bytes += min_int(size, READ_MAX_BYTES + 1);
    }
    return true;
}

static json_t *describe_object(const OriginCall *call, const LfsObject *object,
                               const OriginResult *result) {
    json_t *about = json_pack("{ss sI}", "oid", object->id, "size", (json_int_t)object->size);
    if (!strings_have(result->found, object->id)) {
        json_t *message = json_text(slice_of(result->fault));
        json_object_set_new(about, "error", json_pack("{si so}", "code", 404, "message", message));
        return about;
    }
    Digest signature = hmac_sha256(&call->egress->broker->link_key, link_claim(call, object->id));
    const char *link = arena_printf(call->arena, "%s/info/lfs/objects/%s/%s",
                                    origin_url(call->request.origin.repo, call->arena), object->id,
                                    digest_hex(&signature, call->arena));
    json_object_update_new(about, json_pack("{sb s{s{ss}}}", "authenticated", true, "actions",
                                            "download", "href", link));
    return about;
}

static void lfs_batch(OriginCall *call) {
    Error err;
    int64_t bytes = 0;
    const OriginResult *result =
        read_batch(call, &bytes, &err) ? ask_worker(call, bytes, &err) : NULL;
    if (!result) {
        refuse_lfs(call, 422, err.message);
        return;
    }
    json_t *objects = json_array();
    EACH (object, call->request.objects) {
        json_array_append_new(objects, describe_object(call, object, result));
    }
    respond_lfs(call, 200, json_pack("{so}", "objects", objects));
}

static void lfs_object(OriginCall *call) {
    const char *id = arena_text(call->arena, slice_split(&call->rest, '/'));
    Slice key = digest_slice(&call->egress->broker->link_key);
    Digest given;
    Error err;
    if (!key_parse(call->rest, &given, IGNORE_ERROR) ||
        !hmac_sha256_verify(key, link_claim(call, id), digest_slice(&given))) {
        refuse_lfs(call, 404, "this link is not from a batch");
    } else if (respond_with_blob(call, "application/octet-stream", id, &err) < 0) {
        refuse_lfs(call, 503, err.message);
    }
}

static const struct {
    const char *method;
    const char *path;
    void (*answer)(OriginCall *call);
} ROUTES[] = {
    {"GET", "/info/refs", advertise},
    {"POST", "/git-upload-pack", upload_pack},
    {"POST", "/info/lfs/objects/batch", lfs_batch},
    {"GET", "/info/lfs/objects/", lfs_object},
};

static void route(HttpRequest *http, void *arg) {
    Egress *egress = arg;
    Arena *arena = &http->arena;
    SCOPED(Buf) asked = {0};
    if (!http_read_body(http, BODY_MAX_BYTES)) {
        return;
    }
    percent_decode(&asked, slice_skip(slice_of(http->message.path), 1));
    EACH (origin, egress->rules.origins) {
        Slice path = buf_slice(&asked);
        if (!slice_take_prefix(&path, path_of(origin->repo))) {
            continue;
        }
        slice_take_prefix(&path, S(".git"));
        for (size_t i = 0; i < COUNT_OF(ROUTES); i++) {
            if (text_equal(http->message.method, ROUTES[i].method) &&
                slice_take_prefix(&path, slice_of(ROUTES[i].path))) {
                /* The rules may be replaced during any wait, so these are copies. */
                OriginRequest request = {
                    arena_text(arena, slice_of(egress->rules.session)),
                    {arena_text(arena, slice_of(origin->repo)), origin->anonymous}};
                ROUTES[i].answer(&(OriginCall){egress, http, arena, request, path});
                return;
            }
        }
    }
    refuse_git(http, 404, "only the session's own repositories can be read here");
}

void origin_serve(Egress *egress, Socket *socket) {
    http_serve_socket(socket, route, egress);
}
