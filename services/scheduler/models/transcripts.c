#include "services/scheduler/models/transcripts.h"

#include "services/scheduler/store/model_calls.h"

#include <inttypes.h>

#define CALL_ID_COST_BYTES 128

typedef struct {
    Buf terms; /* All but the messages that the rendering depends on. */
    int64_t head;
    Rendering rendering;
} CachedTranscript;

static void entry_free(void *cached) {
    CachedTranscript *entry = cached;
    rendering_free(&entry->rendering);
    buf_free(&entry->terms);
    free(entry);
}
DEFINE_OWNED(CachedTranscript, entry_free)

/* Most conversations that have been quiet for five minutes have ended. */
static const LruRules CACHE_RULES = {64 * MIB, 5 * MINUTE_MS, entry_free};

/* The spare room of a large buffer has never been touched, and so takes no memory. */
static size_t weight(const CachedTranscript *entry) {
    const Rendering *rendering = &entry->rendering;
    return sizeof(CachedTranscript) + rendering->transcript.system.capacity +
           rendering->transcript.messages.len + rendering->tools.capacity +
           rendering->used_ids.count * CALL_ID_COST_BYTES;
}

static void write_terms(Buf *out, const TranscriptQuery *query) {
    const Model *model = query->model;
    buf_printf(out, "%s %s %u %u %" PRId64 " %d %d", model->name, model->dialect->name,
               model->profile.quirks, model->profile.vision, query->keyring->version,
               query->omissions.pictures, query->omissions.reasoning);
    EACH (name, query->request->tools) {
        buf_printf(out, " %s", *name);
    }
}

/* Loads only what is new, if that is all that has to be rendered. */
static bool load(const TranscriptQuery *query, int64_t known, Arena *arena, MessageRange *out,
                 Error *err) {
    int64_t head = query->request->head;
    if (!messages_load(query->database, query->session, head, known, arena, out, err)) {
        return false;
    }
    if (out->after && rendering_is_outdated_by(out->messages)) {
        return messages_load(query->database, query->session, head, 0, arena, out, err);
    }
    return true;
}

static bool catch_up(CachedTranscript *entry, const TranscriptQuery *query, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) terms = {0};
    write_terms(&terms, query);
    bool reusable = slice_equal(buf_slice(&terms), buf_slice(&entry->terms));
    MessageRange range;
    if (!load(query, reusable ? entry->head : 0, &arena, &range, err)) {
        return false;
    }
    buf_set(&entry->terms, buf_slice(&terms));
    entry->head = query->request->head;
    EACH (message, range.messages) {
        message_redact(query->keyring->redactor, &arena, message);
    }
    Rendering *rendering = &entry->rendering;
    if (range.after == 0) {
        rendering_free(rendering);
        rendering_begin(rendering, query->model, query->request->tools, range.messages,
                        query->omissions, &arena);
    }
    EACH (message, range.messages) {
        rendering_screen(rendering, message, &arena);
        if (!pictures_load(query->blobs, message, &arena, err)) {
            return false;
        }
        rendering_add(rendering, message, &arena);
    }
    return true;
}

/* Where the instructions alone nearly fill a window, compacting at every step would not help. */
static bool is_crowded(const Contents *contents, const ModelProfile *profile) {
    return contents->tokens > profile->compact_at_tokens &&
           contents->talk_tokens > profile->compact_at_tokens / 2;
}

bool transcript_write_request(TranscriptCache *cache, const TranscriptQuery *query,
                              RequestOptions options, Buf *out, Contents *contents, Error *err) {
    const ModelRequest *request = query->request;
    const char *thread = *request->thread ? request->thread : query->session;
    /* An entry is out of the cache while in use, so that no other fiber changes or evicts it. */
    OWNED(CachedTranscript) entry = lru_take(cache, thread);
    entry = entry ? entry : NEW(CachedTranscript);
    if (!catch_up(entry, query, err)) {
        return false;
    }
    const Rendering *rendering = &entry->rendering;
    *contents = rendering_contents(rendering);
    if (!request->compacted && is_crowded(contents, &query->model->profile)) {
        return fail(err, ERR_CONTEXT_OVERFLOW, "the conversation nearly fills the model's window");
    }
    options.tools = buf_text(&rendering->tools);
    options.cache_key = thread;
    rendering->dialect->write_request(out, &rendering->transcript, &options);
    if (rendering->transcript.messages.overflowed || rendering->tools.overflowed ||
        out->overflowed) {
        return fail(err, ERR_CONTEXT_OVERFLOW, "the conversation is too long to send");
    }
    size_t bytes = weight(entry);
    lru_put(cache, &CACHE_RULES, thread, STEAL(entry), bytes);
    return true;
}

static const Rendering *rendering_of(const TranscriptCache *cache, const char *thread) {
    const CachedTranscript *entry = lru_peek(cache, thread);
    return entry ? &entry->rendering : NULL;
}

bool transcript_has_call(const TranscriptCache *cache, const char *thread, const char *id) {
    const Rendering *rendering = rendering_of(cache, thread);
    return rendering && map_get(&rendering->used_ids, id);
}

const char *transcript_tools(const TranscriptCache *cache, const char *thread) {
    const Rendering *rendering = rendering_of(cache, thread);
    return rendering ? buf_text(&rendering->tools) : NULL;
}
