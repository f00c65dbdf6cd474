#include "common/blob/bucket.h"

#include "common/crypto/encoding.h"
#include "common/http/client.h"
#include "common/io/file.h"

#define TRANSFER_MS (60 * MINUTE_MS)
#define SILENCE_MS MINUTE_MS
#define CODE_MAX_BYTES 64
#define SHA256_OF_NOTHING "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

struct Bucket {
    const char *url;
    const char *path;   /* Its form is /BUCKET[/PREFIX]. */
    const char *root;   /* This is the URL without the prefix. */
    const char *prefix; /* It is empty, or ends in a slash. */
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
        return fail_null(err, ERR_INVALID,
                         "is not of the form https://HOST/BUCKET or https://HOST/BUCKET/PREFIX, "
                         "in letters, digits, dots, hyphens and underscores");
    }
    Bucket *bucket = NEW(Bucket);
    const char *scope = arena_printf(&bucket->arena, "aws:amz:%s:s3", spec->region);
    bucket->url = spec->url;
    bucket->path = strchr(strstr(spec->url, "://") + strlen("://"), '/');
    const char *name_end = strchrnul(bucket->path + 1, '/');
    bucket->root = arena_text(&bucket->arena, (Slice){spec->url, (size_t)(name_end - spec->url)});
    bucket->prefix = *name_end ? arena_printf(&bucket->arena, "%s/", name_end + 1) : "";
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
    Slice code = slice_head(xml_element(buf_slice(&reply->body), "Code"), CODE_MAX_BYTES);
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

static bool exchange(Bucket *bucket, HttpCall call, const char *sha256, HttpReply *reply,
                     Error *err) {
    SCOPED(Arena) arena = {0};
    /* S3 requires this header. libcurl 7.88 does not add it, but signs with it if it is there. */
    strings_add(&arena, &call.headers, arena_printf(&arena, "x-amz-content-sha256: %s", sha256));
    call.signer = &bucket->signer;
    call.timeout_ms = TRANSFER_MS;
    call.silence_ms = SILENCE_MS;
    bool replied = http_call(bucket->http, &call, reply, err);
    if (replied && http_reply_ok(reply)) {
        return true;
    }
    if (replied) {
        fail_refusal(reply, err);
    }
    return error_wrap(err, "the bucket %s", bucket->url);
}

static bool ask(Bucket *bucket, const char *key, HttpCall call, const char *sha256, Error *err) {
    SCOPED(HttpReply) reply = {0};
    call.url = path_join(&reply.arena, bucket->url, key);
    return exchange(bucket, call, sha256, &reply, err);
}

static bool fail_garbled(const Bucket *bucket, const char *what, Error *err) {
    return fail_counted(err, ERR_UNAVAILABLE, "the bucket %s sent no valid %s", bucket->url, what);
}

bool bucket_put(Bucket *bucket, const char *key, int fd, int64_t size, const char *sha256,
                Error *err) {
    if (size > OBJECT_MAX_BYTES) {
        return fail(err, ERR_TOO_LARGE, "a blob in a bucket may have up to %ld GiB",
                    OBJECT_MAX_BYTES / GIB);
    }
    return ask(bucket, key, (HttpCall){"PUT", .upload = &(HttpFile){fd, size}}, sha256, err);
}

bool bucket_get(Bucket *bucket, const char *key, int fd, int64_t max_bytes, Error *err) {
    HttpCall call = {.download = &(HttpFile){fd, max_bytes}};
    return ask(bucket, key, call, SHA256_OF_NOTHING, err);
}

bool bucket_modified(Bucket *bucket, const char *key, int64_t *modified_ms, Error *err) {
    SCOPED(HttpReply) reply = {0};
    HttpCall call = {"HEAD", path_join(&reply.arena, bucket->url, key)};
    if (!exchange(bucket, call, SHA256_OF_NOTHING, &reply, err)) {
        /* The reply to a HEAD has no body to hold a code. */
        if (reply.status == 404) {
            return fail(err, ERR_NOT_FOUND, "%s", err->message);
        }
        return false;
    }
    const char *date = http_header(&reply.headers, "Last-Modified");
    return clock_parse(date, "%a, %d %b %Y %H:%M:%S", modified_ms) ||
           fail_garbled(bucket, "Last-Modified", err);
}

bool bucket_touch(Bucket *bucket, const char *key, Error *err) {
    SCOPED(HttpReply) reply = {0};
    const char *source = arena_printf(&reply.arena, "x-amz-copy-source: %s/%s", bucket->path, key);
    HttpCall call = {"PUT", path_join(&reply.arena, bucket->url, key),
                     STRINGS(source, "x-amz-metadata-directive: REPLACE",
                             "Content-Type: application/octet-stream")};
    /* A copy may fail after its status has been sent. */
    if (!exchange(bucket, call, SHA256_OF_NOTHING, &reply, err)) {
        return false;
    }
    if (!slice_contains(buf_slice(&reply.body), S("<CopyObjectResult"))) {
        return fail_garbled(bucket, "result of a copy", err);
    }
    return true;
}

bool bucket_delete(Bucket *bucket, const char *key, Error *err) {
    return ask(bucket, key, (HttpCall){"DELETE"}, SHA256_OF_NOTHING, err);
}

/* Some servers make a page's token of a key, which may be anybody's. */
static const char *unescape(Slice text, Arena *arena) {
    static const struct {
        const char *entity;
        char byte;
    } ENTITIES[] = {{"&amp;", '&'},   {"&lt;", '<'},  {"&gt;", '>'},  {"&quot;", '"'},
                    {"&apos;", '\''}, {"&#34;", '"'}, {"&#39;", '\''}};
    SCOPED(Buf) plain = {0};
    while (text.len) {
        char byte = text.data[0];
        size_t len = 1;
        for (size_t i = 0; i < COUNT_OF(ENTITIES); i++) {
            if (slice_starts_with(text, slice_of(ENTITIES[i].entity))) {
                byte = ENTITIES[i].byte;
                len = strlen(ENTITIES[i].entity);
            }
        }
        buf_add_byte(&plain, byte);
        text = slice_skip(text, len);
    }
    return arena_text(arena, buf_slice(&plain));
}

static bool page_parse(const Bucket *bucket, Slice xml, Arena *arena, BucketPage *page) {
    bool more = slice_is(xml_element(xml, "IsTruncated"), "true");
    page->next = more ? unescape(xml_element(xml, "NextContinuationToken"), arena) : "";
    if (!slice_contains(xml, S("</ListBucketResult>")) || (more && !*page->next)) {
        return false;
    }
    for (Slice item; (item = xml_take_element(&xml, "Contents")).len;) {
        Slice key = xml_element(item, "Key");
        BucketObject *object = ARRAY_PUSH(arena, &page->objects);
        if (!slice_take_prefix(&key, slice_of(bucket->prefix)) ||
            !slice_to_int(xml_element(item, "Size"), &object->size) ||
            !clock_parse(arena_text(arena, xml_element(item, "LastModified")), "%Y-%m-%dT%H:%M:%S",
                         &object->modified_ms)) {
            return false;
        }
        object->key = arena_text(arena, key);
    }
    return true;
}

bool bucket_list(Bucket *bucket, const char *from, Arena *arena, BucketPage *out, Error *err) {
    /* libcurl 7 signs a query as it stands, so this one is in S3's canonical order and form. */
    const char *token =
        *from ? arena_printf(arena, "continuation-token=%s&", url_escape(from, arena)) : "";
    const char *url = arena_printf(arena, "%s?%slist-type=2&max-keys=1000&prefix=%s", bucket->root,
                                   token, url_escape(bucket->prefix, arena));
    SCOPED(HttpReply) reply = {0};
    if (!exchange(bucket, (HttpCall){.url = url}, SHA256_OF_NOTHING, &reply, err)) {
        return false;
    }
    BucketPage page = {0};
    if (!page_parse(bucket, buf_slice(&reply.body), arena, &page) ||
        (*from && text_equal(page.next, from))) {
        return fail_garbled(bucket, "listing", err);
    }
    *out = page;
    return true;
}
