/* Claude on Amazon Bedrock, through InvokeModelWithResponseStream. */
#include "common/crypto/encoding.h"
#include "common/crypto/hash.h"
#include "common/io/offload.h"
#include "services/scheduler/models/hosts/aws_credentials.h"
#include "services/scheduler/models/hosts/host.h"
#include "services/shared/service.h"

#include <string.h>
#include <time.h>

static const char *base_url(const Settings *settings, Arena *arena, Error *err) {
    if (!slice_is_word(slice_of(settings->aws_region), "-")) {
        return fail_null(err, ERR_MISCONFIGURED, "AWS_REGION must be a name such as us-east-1");
    }
    if (*settings->bedrock.url) {
        return settings->bedrock.url;
    }
    return arena_printf(arena, "https://bedrock-runtime.%s.amazonaws.com", settings->aws_region);
}

static bool log_in(const Login *login, Credentials *out, Error *err) {
    if (!*login->settings->bedrock.api_key) {
        return aws_log_in(login, out, err);
    }
    *out = (Credentials){"AWS_BEARER_TOKEN_BEDROCK", .token = login->settings->bedrock.api_key};
    return true;
}

typedef struct {
    Slice bytes;
    Digest digest;
} BodyHash;

static bool hash_body(void *arg, Error *err) {
    BodyHash *hashing = arg;
    hashing->digest = sha256(hashing->bytes);
    return true;
}

/* The path is escaped a second time, segment by segment. */
static void add_canonical_path(Buf *out, Slice path) {
    while (path.len) {
        buf_add_byte(out, '/');
        percent_encode(out, slice_split(&path, '/'));
    }
}

/*
 * Signature Version 4. libcurl 7.88 signs a path as it stands, which AWS refuses if it has escapes,
 * as it does for a model's version (…-v1:0) and for an ARN.
 */
static bool sign(const HostRequest *request, HttpCall *call, Error *err) {
    const Credentials *credentials = &request->credentials;
    Arena *arena = request->arena;
    BodyHash body = {call->body};
    if (!offload(hash_body, &body, err)) {
        return false;
    }
    char now[sizeof("YYYYMMDDTHHMMSSZ")];
    time_t seconds = clock_now_ms() / SECOND_MS;
    REQUIRE(strftime(now, sizeof now, "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &(struct tm){0})));
    Slice path = slice_of(strstr(url_without_login(call->url, arena), "://") + strlen("://"));
    Slice host = slice_split(&path, '/');
    bool temporary = *credentials->token;
    const char *names = temporary ? "host;x-amz-date;x-amz-security-token" : "host;x-amz-date";
    Strings headers = {0};
    strings_add(arena, &headers, arena_printf(arena, "host:%.*s", SLICE_ARG(host)));
    strings_add(arena, &headers, arena_printf(arena, "x-amz-date:%s", now));
    if (temporary) {
        strings_add(arena, &headers,
                    arena_printf(arena, "x-amz-security-token:%s", credentials->token));
    }

    SCOPED(Buf) canonical = {0};
    buf_printf(&canonical, "%s\n", call->method);
    add_canonical_path(&canonical, path);
    buf_add(&canonical, S("\n\n"));
    EACH (header, headers) {
        buf_printf(&canonical, "%s\n", *header);
    }
    buf_printf(&canonical, "\n%s\n%s", names, digest_hex(&body.digest, arena));

    const char *scope =
        arena_printf(arena, "%.8s/%s/bedrock/aws4_request", now, request->settings->aws_region);
    Slice steps = slice_of(scope);
    Slice secret = slice_of(arena_printf(arena, "AWS4%s", credentials->secret));
    Digest key = hmac_sha256_with(secret, slice_split(&steps, '/'));
    while (steps.len) {
        key = hmac_sha256(&key, slice_split(&steps, '/'));
    }
    Digest signature =
        hmac_sha256(&key, slice_of(arena_printf(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", now, scope,
                                                sha256_hex(buf_slice(&canonical), arena))));
    strings_extend(arena, &call->headers, headers);
    strings_add(arena, &call->headers,
                arena_printf(arena,
                             "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, "
                             "Signature=%s",
                             credentials->key_id, scope, names, digest_hex(&signature, arena)));
    return true;
}

static bool prepare(const HostRequest *request, HttpCall *call, Error *err) {
    Arena *arena = request->arena;
    call->url = arena_printf(arena, "%s/model/%s/invoke-with-response-stream", request->base_url,
                             url_escape(request->id, arena));
    if (*request->credentials.key_id) {
        return sign(request, call, err);
    }
    host_add_bearer(request, call);
    return true;
}

const Host BEDROCK_HOST = {
    .dialect = "anthropic",
    .url_variable = "AWS_REGION or ANTHROPIC_BEDROCK_BASE_URL",
    .body = "{\"anthropic_version\":\"bedrock-2023-05-31\",\"model\":null,\"stream\":null}",
    .streams_aws_events = true,
    .base_url = base_url,
    .log_in = log_in,
    .prepare = prepare,
};
