/* The notes that sessions are given about a repository. */
#include "services/gateway/app/memories.h"
#include "services/gateway/routes/handlers.h"
#include "services/shared/repo.h"

#define TEXT_MAX_BYTES (8 * KIB) /* The limit on a memory holds once its spacing is tidied. */

static const char *resolve(Call *call, Slice typed) {
    return repo_resolve(typed, call->gateway->settings, call->arena, call->err);
}

bool get_memories(Call *call) {
    const char *repo = "";
    if (!query_text(call, "repo", REPO_PATTERN_MAX_BYTES, &repo) ||
        !query_page(call, OLDEST_FIRST)) {
        return false;
    }
    repo = *repo ? resolve(call, slice_of(repo)) : "";
    if (!repo) {
        return blame_query(call, "repo");
    }
    return respond_list(call, "memories", memories_list(call->ctx, repo, &call->page));
}

bool post_memory(Call *call) {
    Slice typed;
    Slice text;
    if (!field_text(call->body, "repo", true, REPO_PATTERN_MAX_BYTES, &typed) ||
        !field_text(call->body, "text", true, TEXT_MAX_BYTES, &text)) {
        return false;
    }
    const char *repo = resolve(call, typed);
    if (!repo) {
        return blame(call->ctx, "repo");
    }
    return respond_json(call, 201, memory_add(call->ctx, repo, text));
}

bool post_memory_accept(Call *call) {
    return respond_json(call, 200, memory_accept_proposal(call->ctx, call->id));
}

bool delete_memory(Call *call) {
    return memory_remove(call->ctx, call->id) && respond_deleted(call, "id", call->id);
}
