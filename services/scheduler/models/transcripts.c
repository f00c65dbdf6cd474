#include "services/scheduler/models/transcripts.h"

#include "proto/mcp/tools.h"
#include "proto/tools.h"
#include "services/scheduler/models/redact.h"
#include "services/scheduler/models/weight.h"
#include "services/scheduler/store/messages.h"

#define CACHE_MAX_BYTES (64 * MIB)
/* Most conversations that have been quiet for so long have ended. */
#define CACHE_MAX_AGE_MS (5 * MINUTE_MS)

typedef struct {
    ListNode node;
    char *thread;
    Deadline expiry;
    const Dialect *dialect;
    const char *model;
    int64_t secrets_version; /* that it was redacted for */
    int64_t head;
    Transcript transcript;
    Scale scale;
    Messages system; /* the last on each topic */
    size_t system_bytes;
    Buf tools;    /* encoded; empty when they must be again */
    Buf built_in; /* the names of those that were asked for */
    Arena arena;
} Entry;

static void entry_clear(Entry *entry) {
    transcript_free(&entry->transcript);
    buf_free(&entry->tools);
    buf_free(&entry->built_in);
    arena_free(&entry->arena);
    *entry = (Entry){.thread = entry->thread};
}

static void entry_free(Entry *entry) {
    entry_clear(entry);
    free(entry->thread);
    free(entry);
}
DEFINE_OWNED(Entry, entry_free)

static size_t weight(const Entry *entry) {
    return sizeof(Entry) + entry->system_bytes + entry->transcript.system.capacity +
           entry->transcript.messages.capacity + entry->tools.capacity;
}

/* An entry is out of the cache while in use, so that no other fiber changes or evicts it. */
static Entry *take(TranscriptCache *cache, const char *thread) {
    Entry *entry = map_get(&cache->by_thread, thread);
    if (entry) {
        cache->bytes -= weight(entry);
        list_remove(&cache->by_age, &entry->node);
        map_remove(&cache->by_thread, thread);
    }
    return entry;
}

static void shrink(TranscriptCache *cache, size_t max_bytes) {
    LIST_EACH (entry, &cache->by_age, Entry, node) {
        if (cache->bytes <= max_bytes && deadline_left_ms(entry->expiry) > 0) {
            break;
        }
        entry_free(take(cache, entry->thread));
    }
}

static void put(TranscriptCache *cache, Entry *entry) {
    OWNED(Entry) rival = take(cache, entry->thread);
    entry->expiry = deadline_in(CACHE_MAX_AGE_MS);
    map_put(&cache->by_thread, entry->thread, entry);
    list_append(&cache->by_age, &entry->node);
    cache->bytes += weight(entry);
    shrink(cache, CACHE_MAX_BYTES);
}

void transcript_cache_free(TranscriptCache *cache) {
    shrink(cache, 0);
    map_free(&cache->by_thread);
}

static void keep_system(Entry *entry, const Message *message) {
    Message *slot = NULL;
    EACH (kept, entry->system) {
        slot = *message->topic && text_equal(kept->topic, message->topic) ? kept : slot;
    }
    entry->scale.guessed -= slot ? message_weight(slot) : 0;
    slot = slot ? slot : ARRAY_PUSH(&entry->arena, &entry->system);
    *slot = message_of_text(&entry->arena, ROLE_SYSTEM,
                            message_text(&entry->arena, message, BLOCK_TEXT));
    slot->topic = arena_text(&entry->arena, slice_of(message->topic));
    entry->system_bytes += slot->blocks.items[0].text.len;
    buf_clear(&entry->tools);
    buf_clear(&entry->transcript.system);
    EACH (kept, entry->system) {
        if (!text_equal(kept->topic, TOPIC_TOOLS) && kept->blocks.items[0].text.len) {
            entry->dialect->append(&entry->transcript, kept);
        }
    }
}

/* Signed or encrypted reasoning is refused by any model but its author. */
static void drop_foreign_parts(const Message *message, const Model *model) {
    if (!text_empty(message->model) && !text_equal(message->model, model->name)) {
        EACH (block, message->blocks) {
            block->opaque = S("");
        }
    }
}

static bool catch_up(Entry *entry, const Telling *telling, Error *err) {
    const Dialect *dialect = telling->model->dialect;
    const Keyring *keyring = telling->keyring;
    SCOPED(Arena) arena = {0};
    Stretch stretch;
    bool reusable = text_equal(entry->model, telling->model->name) &&
                    entry->secrets_version == keyring->version;
    if (!messages_load(telling->database, telling->session, telling->request->head,
                       reusable ? entry->head : 0, &arena, &stretch, err)) {
        return false;
    }
    if (stretch.after == 0) {
        entry_clear(entry);
        entry->model = arena_text(&entry->arena, slice_of(telling->model->name));
    }
    entry->dialect = dialect;
    entry->secrets_version = keyring->version;
    entry->head = telling->request->head;
    EACH (message, stretch.messages) {
        message_redact(keyring->redactor, &arena, message);
        drop_foreign_parts(message, telling->model);
        if (!pictures_load(telling->blobs, message, &arena, err)) {
            return false;
        }
        if (text_equal(message->role, ROLE_SYSTEM)) {
            keep_system(entry, message);
        } else {
            dialect->append(&entry->transcript, message);
        }
        scale_add(&entry->scale, message);
    }
    return true;
}

static json_t *tools_of(const Entry *entry, Strings built_in) {
    json_t *tools = tools_describe(built_in);
    EACH (message, entry->system) {
        if (text_equal(message->topic, TOPIC_TOOLS)) {
            OWNED(json_t) more = json_parse(message->blocks.items[0].text, IGNORE_ERROR);
            /* A secret that was set after they were listed may have been part of a name. */
            for (size_t i = 0; i < json_array_size(more); i++) {
                if (mcp_tool_is_intact(json_array_get(more, i))) {
                    json_array_append(tools, json_array_get(more, i));
                }
            }
        }
    }
    return tools;
}

static const char *encoded_tools(Entry *entry, Strings built_in) {
    SCOPED(Buf) names = {0};
    EACH (name, built_in) {
        buf_printf(&names, "%s ", *name);
    }
    if (!entry->tools.len || !slice_equal(buf_slice(&names), buf_slice(&entry->built_in))) {
        OWNED(json_t) tools = tools_of(entry, built_in);
        buf_clear(&entry->tools);
        entry->dialect->write_tools(&entry->tools, tools);
        buf_set(&entry->built_in, buf_slice(&names));
    }
    return buf_text(&entry->tools);
}

/* Where the instructions alone nearly fill a window, compacting at every step would not help. */
static bool is_crowded(const Entry *entry, const Model *model, int64_t max_output_tokens) {
    int64_t window = model->window_tokens;
    int64_t reserve = max_int(window / 5, min_int(max_output_tokens, window / 3));
    int64_t talk = entry->scale.guessed;
    EACH (message, entry->system) {
        talk -= message_weight(message);
    }
    return scale_tokens(&entry->scale) > window - reserve && talk > window / 3;
}

bool transcript_write_request(TranscriptCache *cache, const Telling *telling,
                              RequestOptions options, Buf *out, Error *err) {
    const ModelRequest *request = telling->request;
    const char *thread = *request->thread ? request->thread : telling->session;
    OWNED(Entry) entry = take(cache, thread);
    if (!entry) {
        entry = NEW(Entry);
        entry->thread = mem_strdup(thread);
    }
    if (!catch_up(entry, telling, err)) {
        return false;
    }
    if (!request->compacted && is_crowded(entry, telling->model, options.max_output_tokens)) {
        return fail(err, ERR_CONTEXT_OVERFLOW, "the conversation nearly fills the model's window");
    }
    options.tools = encoded_tools(entry, request->tools);
    entry->dialect->write_request(out, &entry->transcript, &options);
    if (entry->transcript.messages.overflowed || entry->tools.overflowed || out->overflowed) {
        return fail(err, ERR_CONTEXT_OVERFLOW, "the conversation is too long to send");
    }
    put(cache, STEAL(entry));
    return true;
}
