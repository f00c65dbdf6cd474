/* What a person has to attend to, and who else is looking. */
#include "services/gateway/store/inbox.h"

#include "common/base/utf8.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/routes/people/people.h"
#include "services/gateway/routes/routes.h"

#include <string.h>

#define SEARCH_MAX_BYTES 500

static bool read_search(Call *call, Slice *out) {
    Slice given = http_query(call->http, "q");
    *out = given.len ? slice_trim(given) : S("");
    return (out->len <= SEARCH_MAX_BYTES && utf8_valid(*out) &&
            !memchr(out->data, '\0', out->len)) ||
           fail(&call->err, ERR_INVALID, "must be text of at most %d bytes", SEARCH_MAX_BYTES) ||
           call_refuse(call, "q");
}

static json_t *entry_json(const InboxEntry *entry) {
    json_t *item = session_json(&entry->session);
    json_object_set_new(item, "status", json_text_or_null(entry->status));
    json_object_set_new(item, "active_at", json_time(entry->active_ms));
    json_object_set_new(item, "unread", json_boolean(entry->unread));
    return item;
}

bool get_inbox(Call *call) {
    Page page = {.cursor = INT64_MAX};
    InboxQuery query = {call->caller.user};
    bool mine = false;
    if (!call_page(call, &page) || !call_query_flag(call, "archived", &query.archived) ||
        !call_query_flag(call, "waiting", &query.waiting) ||
        !call_query_flag(call, "mine", &mine) || !read_search(call, &query.search)) {
        return false;
    }
    query.member = mine ? call->caller.user : caller_list_filter(&call->caller);
    query.before = page.cursor;
    query.limit = page.limit + 1;
    InboxEntries entries = {0};
    if (!inbox_select(call->gateway->database, &query, call->arena, &entries, &call->err)) {
        return false;
    }
    size_t shown = min_size(entries.count, (size_t)page.limit);
    OWNED(json_t) items = json_array();
    StoredSessions listed = {0};
    for (size_t i = 0; i < shown; i++) {
        const InboxEntry *entry = &entries.items[i];
        if (entry->matches && access_lists(call, entry->session.id)) {
            *ARRAY_PUSH(call->arena, &listed) = entry->session;
            json_array_append_new(items, entry_json(entry));
        }
    }
    if (!redact_sessions(call, listed, items)) {
        return false;
    }
    call_respond_page(call, "sessions", STEAL(items),
                      shown < entries.count ? entries.items[shown - 1].place : 0);
    return true;
}

bool put_presence(Call *call) {
    bool watching = true;
    return call_flag(call, "watching", &watching) &&
           respond_rows(call, "others",
                        presence_record(call->gateway->database, call->id, call->caller.user,
                                        watching, &call->err),
                        &(RowPage){0});
}
