#include "common/blob/bucket.h"

#include "common/base/clock.h"
#include "common/http/client.h"

#define TRANSFER_MS (60 * MINUTE_MS)
#define SILENCE_MS MINUTE_MS
#define CODE_MAX_BYTES 64
#define SHA256_OF_NOTHING "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

struct Bucket {
    const char *url;
    HttpSigner signer;
    HttpClient *http;
    Arena arena;
};

/* libcurl 7 signs a path as it stands, so it must be one that needs no escapes. */
static bool url_valid(Slice url) {
    Slice path = slice_skip(url, slice_find(url, S("://")));
    slice_take_prefix(&path, S("://"));
    Slice host = slice_split(&path, '/');
    return host.len && slice_is_word(host, "-._:[]") && path.len && slice_is_word(path, "-._/") &&
           path.data[0] != '/' && !slice_contains(path, S("//"));
}

Bucket *bucket_open(const BucketSpec *spec, Error *err) {
    if (!url_valid(slice_of(spec->url))) {
        fail(err, ERR_INVALID,
             "is not of the form https://HOST/BUCKET or https://HOST/BUCKET/PREFIX, "
             "in letters, digits, dots, hyphens and underscores");
        return NULL;
    }
    Bucket *bucket = NEW(Bucket);
    const char *scope = arena_printf(&bucket->arena, "aws:amz:%s:s3", spec->region);
    bucket->url = spec->url;
    bucket->signer = (HttpSigner){scope, spec->key_id, spec->secret};
    bucket->http = http_client_new();
    return bucket;
}

void bucket_close(Bucket *bucket) {
    if (bucket) {
        http_client_free(bucket->http);
        arena_free(&bucket->arena);
        free(bucket);
    }
}

/* Only the code is shown: the rest of an error's XML may repeat the request's credentials. */
static Slice refusal_code(const HttpReply *reply) {
    Slice rest = buf_slice(&reply->body);
    rest = slice_skip(rest, slice_find(rest, S("<Code>")));
    slice_take_prefix(&rest, S("<Code>"));
    Slice code = slice_head(slice_split(&rest, '<'), CODE_MAX_BYTES);
    return code.len && slice_is_word(code, ".") ? code : S("no code");
}

static bool fail_refusal(const HttpReply *reply, Error *err) {
    Slice code = refusal_code(reply);
    int status = reply->status;
    bool transient = (status >= 500 && status != 501) || status == 408 || status == 429 ||
                     slice_is(code, "RequestTimeout") || slice_is(code, "OperationAborted");
    const char *advice = "";
    if (status == 403) {
        advice = "; check the access key, its secret and its permissions";
    } else if (status / 100 == 3 || slice_is(code, "AuthorizationHeaderMalformed")) {
        advice = "; check the region, and that the URL is that region's";
    }
    const char *kind = slice_is(code, "NoSuchKey") ? ERR_NOT_FOUND : ERR_SYSTEM;
    error_set(err, transient ? ERR_UNAVAILABLE : kind, transient, "HTTP %d (%.*s)%s", status,
              SLICE_ARG(code), advice);
    err->retry_after_ms = http_retry_after_ms(reply);
    return false;
}

static bool ask(Bucket *bucket, const char *key, HttpCall call, const char *sha256, Error *err) {
    SCOPED(Arena) arena = {0};
    call.url = arena_printf(&arena, "%s/%s", bucket->url, key);
    /* S3 requires this header. libcurl 7.88 does not add it, but signs with it if it is there. */
    strings_add(&arena, &call.headers, arena_printf(&arena, "x-amz-content-sha256: %s", sha256));
    call.signer = &bucket->signer;
    call.timeout_ms = TRANSFER_MS;
    call.silence_ms = SILENCE_MS;
    SCOPED(HttpReply) reply = {0};
    return (http_call(bucket->http, &call, &reply, err) &&
            (http_reply_ok(&reply) || fail_refusal(&reply, err))) ||
           error_wrap(err, "the bucket %s", bucket->url);
}

bool bucket_put(Bucket *bucket, const char *key, int fd, int64_t size, const char *sha256,
                Error *err) {
    if (size > OBJECT_MAX_BYTES) {
        return fail(err, ERR_TOO_LARGE, "a blob in a bucket may have up to %ld GiB",
                    OBJECT_MAX_BYTES / GIB);
    }
    return ask(bucket, key, (HttpCall){"PUT", .upload = &(HttpFile){fd, size}}, sha256, err);
}

bool bucket_get(Bucket *bucket, const char *key, int fd, Error *err) {
    HttpCall call = {.download = &(HttpFile){fd, OBJECT_MAX_BYTES}};
    return ask(bucket, key, call, SHA256_OF_NOTHING, err);
}

bool bucket_has(Bucket *bucket, const char *key) {
    return ask(bucket, key, (HttpCall){"HEAD"}, SHA256_OF_NOTHING, IGNORE_ERROR);
}
