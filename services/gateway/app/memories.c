#include "services/gateway/app/memories.h"

#include "proto/messages/memory.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/store/memories.h"

static bool access_repo(Context *ctx, const char *repo, const char *publish) {
    SessionState as_if = {.publish = publish};
    checkouts_add(&as_if.checkouts, repo, "", ctx->arena);
    return access_repos(ctx, &as_if);
}

json_t *memories_list(Context *ctx, const char *repo, ListPage *page) {
    if (*repo && !access_repo(ctx, repo, PUBLISH_MODE_NONE)) {
        return NULL;
    }
    OWNED(json_t) all = memories_select(ctx->db, repo, page);
    if (!all) {
        return NULL;
    }
    OWNED(json_t) shown = json_array();
    Strings allowed = {0};
    Strings denied = {0};
    JSON_EACH (memory, all) {
        const char *own = json_text_at(memory, "repo");
        if (!strings_have(allowed, own) && !strings_have(denied, own)) {
            bool may_read = access_repo(ctx, own, PUBLISH_MODE_NONE);
            if (!may_read && !error_is(ctx->err, ERR_REPO_DENIED)) {
                return NULL;
            }
            strings_add(ctx->arena, may_read ? &allowed : &denied, own);
        }
        if (strings_have(allowed, own)) {
            json_array_append(shown, memory);
        }
    }
    return STEAL(shown);
}

json_t *memory_add(Context *ctx, const char *repo, Slice text) {
    if (!access_repo(ctx, repo, PUBLISH_MODE_PUSH) ||
        !redact_text(ctx, secret_scope(NULL, STRINGS(repo), ctx->arena), &text, NULL)) {
        return NULL;
    }
    const char *note = memory_text_clean(text, ctx->arena, ctx->err);
    if (!note) {
        blame(ctx, "text");
        return NULL;
    }
    return memory_accept(ctx->db, ctx->caller.user, repo, note);
}

static json_t *find_to_change(Context *ctx, const char *id) {
    OWNED(json_t) memory = memory_find(ctx->db, id);
    if (!memory || !access_repo(ctx, json_text_at(memory, "repo"), PUBLISH_MODE_PUSH)) {
        return NULL;
    }
    return STEAL(memory);
}

json_t *memory_accept_proposal(Context *ctx, const char *id) {
    OWNED(json_t) memory = find_to_change(ctx, id);
    if (!memory) {
        return NULL;
    }
    return memory_accept(ctx->db, ctx->caller.user, json_text_at(memory, "repo"),
                         json_text_at(memory, "text"));
}

bool memory_remove(Context *ctx, const char *id) {
    OWNED(json_t) memory = find_to_change(ctx, id);
    return memory && memory_delete(ctx->db, ctx->caller.user, id);
}
