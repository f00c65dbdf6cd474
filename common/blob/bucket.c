#include "common/blob/bucket.h"

#include "common/blob/multipart.h"
#include "common/blob/s3.h"
#include "common/crypto/encoding.h"
#include "common/io/file.h"

#include <string.h>

/* S3 takes or copies 5 GiB in one request. A smaller part is cheaper to send again. */
#define PART_BYTES GIB
/* An object comes in one request however large it is, and silence ends that much sooner. */
#define DOWNLOAD_MS DAY_MS

/* The path must be one that needs no escapes. */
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
    bucket->spec = *spec;
    bucket->spec.part_bytes = spec->part_bytes ? spec->part_bytes : PART_BYTES;
    bucket->path = strchr(strstr(spec->url, "://") + strlen("://"), '/');
    const char *name_end = strchrnul(bucket->path + 1, '/');
    bucket->root = arena_text(&bucket->arena, (Slice){spec->url, (size_t)(name_end - spec->url)});
    bucket->prefix = *name_end ? arena_printf(&bucket->arena, "%s/", name_end + 1) : "";
    bucket->http = http_client_new();
    return bucket;
}

void bucket_close(Bucket *bucket) {
    if (bucket) {
        http_client_free(bucket->http);
        arena_free(&bucket->credentials.arena);
        arena_free(&bucket->arena);
        free(bucket);
    }
}

static bool ask(Bucket *bucket, const char *key, HttpCall call, const char *sha256, Error *err) {
    SCOPED(HttpReply) reply = {0};
    call.url = path_join(&reply.arena, bucket->spec.url, key);
    return s3_call(bucket, call, sha256, &reply, err);
}

bool bucket_log_in(Bucket *bucket, Error *err) {
    return s3_log_in(bucket, err);
}

bool bucket_put(Bucket *bucket, const char *key, int fd, int64_t size, const char *sha256,
                Error *err) {
    if (size > OBJECT_MAX_BYTES) {
        return fail(err, ERR_TOO_LARGE, "a blob in a bucket may have up to %ld GiB",
                    OBJECT_MAX_BYTES / GIB);
    }
    if (size > bucket->spec.part_bytes) {
        return multipart_put(bucket, key, fd, size, err);
    }
    return ask(bucket, key, (HttpCall){"PUT", .upload = &(HttpFile){fd, size}}, sha256, err);
}

bool bucket_get(Bucket *bucket, const char *key, int fd, int64_t max_bytes, Error *err) {
    HttpCall call = {.timeout_ms = DOWNLOAD_MS, .download = &(HttpFile){fd, max_bytes}};
    return ask(bucket, key, call, NULL, err);
}

static bool head(Bucket *bucket, const char *key, HttpReply *reply, Error *err) {
    HttpCall call = {"HEAD", path_join(&reply->arena, bucket->spec.url, key)};
    if (s3_call(bucket, call, NULL, reply, err)) {
        return true;
    }
    /* The reply to a HEAD has no body to hold a code. */
    if (reply->status == 404) {
        return fail(err, ERR_NOT_FOUND, "%s", err->message);
    }
    return false;
}

bool bucket_modified(Bucket *bucket, const char *key, int64_t *modified_ms, Error *err) {
    SCOPED(HttpReply) reply = {0};
    if (!head(bucket, key, &reply, err)) {
        return false;
    }
    const char *date = http_header(&reply.headers, "Last-Modified");
    return clock_parse(date, "%a, %d %b %Y %H:%M:%S", modified_ms) ||
           s3_fail_garbled(bucket, "Last-Modified", err);
}

bool bucket_touch(Bucket *bucket, const char *key, Error *err) {
    SCOPED(HttpReply) found = {0};
    int64_t size = 0;
    if (!head(bucket, key, &found, err)) {
        return false;
    }
    if (slice_to_int(slice_of(http_header(&found.headers, "Content-Length")), &size) &&
        size > bucket->spec.part_bytes) {
        return multipart_touch(bucket, key, size, err);
    }
    SCOPED(HttpReply) reply = {0};
    HttpCall call = {"PUT", path_join(&reply.arena, bucket->spec.url, key),
                     STRINGS(s3_copy_source(bucket, key, &reply.arena),
                             "x-amz-metadata-directive: REPLACE", OCTET_STREAM)};
    return s3_call_for(bucket, call, "CopyObjectResult", &reply, err);
}

bool bucket_delete(Bucket *bucket, const char *key, Error *err) {
    return ask(bucket, key, (HttpCall){"DELETE", .headers = STRINGS(OCTET_STREAM)}, NULL, err);
}

static bool page_parse(const Bucket *bucket, Slice xml, Arena *arena, BucketPage *page) {
    bool more = slice_is(xml_element(xml, "IsTruncated"), "true");
    /* Some servers make a page's token of a key, which may be anybody's. */
    page->next = more ? s3_unescape(xml_element(xml, "NextContinuationToken"), arena) : "";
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

bool bucket_list(Bucket *bucket, const char *beginning, const char *from, Arena *arena,
                 BucketPage *out, Error *err) {
    const char *token =
        *from ? arena_printf(arena, "continuation-token=%s&", url_escape(from, arena)) : "";
    const char *url =
        arena_printf(arena, "%s?%slist-type=2&max-keys=1000&prefix=%s%s", bucket->root, token,
                     url_escape(bucket->prefix, arena), url_escape(beginning, arena));
    SCOPED(HttpReply) reply = {0};
    if (!s3_call(bucket, (HttpCall){.url = url}, NULL, &reply, err)) {
        return false;
    }
    BucketPage page = {0};
    if (!page_parse(bucket, buf_slice(&reply.body), arena, &page) ||
        (*from && text_equal(page.next, from))) {
        return s3_fail_garbled(bucket, "listing", err);
    }
    *out = page;
    return true;
}
