#include "services/scheduler/models/transcripts.h"

#include "services/scheduler/models/redact.h"
#include "services/scheduler/store/messages.h"

#define CACHE_MAX_BYTES (64 * MIB)

typedef struct {
    ListNode node;
    char *session;
    const Dialect *dialect;
    int64_t secrets_version; /* that it was redacted for */
    int64_t head;
    Transcript transcript;
} Entry;

static void entry_free(Entry *entry) {
    transcript_free(&entry->transcript);
    free(entry->session);
    free(entry);
}
DEFINE_OWNED(Entry, entry_free)

static size_t weight(const Entry *entry) {
    return sizeof(Entry) + entry->transcript.system.capacity + entry->transcript.messages.capacity;
}

/* An entry is out of the cache while in use, so that no other fiber changes or evicts it. */
static Entry *take(TranscriptCache *cache, const char *session) {
    Entry *entry = map_get(&cache->by_session, session);
    if (entry) {
        cache->bytes -= weight(entry);
        list_remove(&cache->by_age, &entry->node);
        map_remove(&cache->by_session, session);
    }
    return entry;
}

static void shrink(TranscriptCache *cache, size_t max_bytes) {
    while (cache->bytes > max_bytes) {
        entry_free(take(cache, LIST_FIRST(&cache->by_age, Entry, node)->session));
    }
}

static void put(TranscriptCache *cache, Entry *entry) {
    OWNED(Entry) rival = take(cache, entry->session);
    map_put(&cache->by_session, entry->session, entry);
    list_append(&cache->by_age, &entry->node);
    cache->bytes += weight(entry);
    shrink(cache, CACHE_MAX_BYTES);
}

void transcript_cache_free(TranscriptCache *cache) {
    shrink(cache, 0);
    map_free(&cache->by_session);
}

bool transcript_write_request(TranscriptCache *cache, PgPool *database, const char *session,
                              int64_t head, const Keyring *keyring, const Dialect *dialect,
                              const RequestOptions *options, Buf *out, Error *err) {
    OWNED(Entry) entry = take(cache, session);
    if (!entry) {
        entry = NEW(Entry);
        entry->session = mem_strdup(session);
    }
    SCOPED(Arena) arena = {0};
    Stretch stretch;
    int64_t known =
        entry->dialect == dialect && entry->secrets_version == keyring->version ? entry->head : 0;
    if (!messages_load(database, session, head, known, &arena, &stretch, err)) {
        return false;
    }
    if (stretch.after == 0) {
        transcript_free(&entry->transcript);
    }
    EACH (message, stretch.messages) {
        message_redact(keyring->redactor, &arena, message);
        dialect->append(&entry->transcript, message);
    }
    dialect->write_request(out, &entry->transcript, options);
    if (entry->transcript.messages.overflowed || out->overflowed) {
        return fail(err, ERR_TOO_LARGE,
                    "the conversation is too long to send; start a new session");
    }
    entry->dialect = dialect;
    entry->secrets_version = keyring->version;
    entry->head = head;
    put(cache, STEAL(entry));
    return true;
}
