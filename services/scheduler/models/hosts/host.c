#include "services/scheduler/models/hosts/host.h"

#include "services/scheduler/models/refusal.h"

/* The makers' SDKs renew this long before the end. */
#define RENEW_BEFORE_MS (5 * MINUTE_MS)
#define STILL_USABLE_MS (10 * SECOND_MS)
#define LOGIN_WAIT_MS (2 * MINUTE_MS)

#define AS_ROW(name, host) {name, &(host)},
static const struct {
    const char *name;
    const Host *host;
} HOSTS[] = {EACH_HOST(AS_ROW)};

void credential_cache_free(CredentialCache *cache) {
    for (size_t i = 0; i < COUNT_OF(cache->hosts); i++) {
        arena_free(&cache->hosts[i].arena);
    }
}

const Host *host_named(Slice name) {
    for (size_t i = 0; i < HOST_COUNT; i++) {
        if (slice_is(name, HOSTS[i].name)) {
            return HOSTS[i].host;
        }
    }
    return NULL;
}

static CachedCredentials *entry_for(CredentialCache *cache, const Host *host) {
    size_t number = 0;
    while (number + 1 < HOST_COUNT && HOSTS[number].host != host) {
        number++;
    }
    return &cache->hosts[number];
}

static Credentials credentials_copy(const Credentials *from, Arena *arena) {
    return (Credentials){
        .source = from->source,
        .key_id = arena_text(arena, slice_of(from->key_id)),
        .secret = arena_text(arena, slice_of(from->secret)),
        .token = arena_text(arena, slice_of(from->token)),
        .project = arena_text(arena, slice_of(from->project)),
        .quota_project = arena_text(arena, slice_of(from->quota_project)),
        .expires_ms = from->expires_ms,
    };
}

/* They come from other servers and from files, and go into headers. */
static bool fit_for_headers(const Credentials *credentials, Error *err) {
    EACH (text, STRINGS(credentials->key_id, credentials->token, credentials->quota_project)) {
        if (!slice_is_word(slice_of(*text), "-._~+/=:|")) {
            return fail(err, ERR_MODEL_AUTH,
                        "the credentials from %s have characters that none may",
                        credentials->source);
        }
    }
    return true;
}

static bool renew(CachedCredentials *entry, const HostRequest *request, Error *err) {
    SCOPED(Arena) arena = {0};
    Login login = {request->settings, request->http, &arena, entry->credentials.source != NULL};
    Credentials fresh = {0};
    if (!request->host->log_in(&login, &fresh, err) || !fit_for_headers(&fresh, err)) {
        return false;
    }
    arena_free(&entry->arena);
    entry->credentials = credentials_copy(&fresh, &entry->arena);
    return true;
}

static int64_t time_left_ms(const CachedCredentials *entry) {
    return entry->credentials.expires_ms - clock_now_ms();
}

/* Sets the request's credentials, and says whether they were got for it. */
static bool authorize(CachedCredentials *entry, HostRequest *request, bool *fresh, Error *err) {
    OWNED(Lock) held = lock_take(&entry->lock, deadline_in(LOGIN_WAIT_MS), err);
    if (!held) {
        return false;
    }
    *fresh = time_left_ms(entry) < RENEW_BEFORE_MS && renew(entry, request, err);
    /* If the renewal failed, the old ones serve for as long as they last. */
    if (!*fresh && time_left_ms(entry) < STILL_USABLE_MS) {
        return false;
    }
    request->credentials = credentials_copy(&entry->credentials, request->arena);
    return true;
}

static bool attempt(CachedCredentials *entry, HostRequest *request, const HttpCall *call,
                    HttpReply *reply, bool *fresh, Error *err) {
    HttpCall prepared = *call;
    prepared.headers = (Strings){0};
    strings_extend(request->arena, &prepared.headers, call->headers);
    return authorize(entry, request, fresh, err) &&
           request->host->prepare(request, &prepared, err) &&
           http_call(request->http, &prepared, reply, err);
}

bool host_call(CredentialCache *cache, HostRequest *request, const HttpCall *call, HttpReply *reply,
               Error *err) {
    CachedCredentials *entry = entry_for(cache, request->host);
    bool fresh = false;
    if (!attempt(entry, request, call, reply, &fresh, err)) {
        return false;
    }
    if (fresh || (reply->status != 401 && reply->status != 403)) {
        return true;
    }
    if (text_equal(entry->credentials.token, request->credentials.token)) {
        entry->credentials.expires_ms = 0;
    }
    http_reply_free(reply);
    *reply = (HttpReply){0};
    return attempt(entry, request, call, reply, &fresh, err);
}

void host_add_bearer(const HostRequest *request, HttpCall *call) {
    Arena *arena = request->arena;
    strings_add(arena, &call->headers,
                arena_printf(arena, "Authorization: Bearer %s", request->credentials.token));
}
