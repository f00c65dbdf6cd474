#include "services/scheduler/models/scripted/scripted.h"

#include "common/base/asset.h"
#include "services/scheduler/store/model_calls.h"

extern const Assets SCHEDULER_ASSETS;

static bool play(const json_t *turn, ReplyDraft *reply, Error *err) {
    BlockDraft *text = reply_add_block(reply, BLOCK_TEXT, 0, err);
    if (!text || !reply_add_text(reply, text, json_slice_at(turn, "text"), err)) {
        return false;
    }
    reply->complete = true;
    if (!json_at(turn, "tool")) {
        return true;
    }
    BlockDraft *call = reply_add_block(reply, BLOCK_TOOL_CALL, 1, err);
    if (call) {
        call->tool = arena_text(&reply->arena, json_slice_at(turn, "tool"));
        json_write(&call->text, json_at(turn, "arguments"));
    }
    return call != NULL;
}

bool scripted_reply(PgPool *database, const char *session, const ModelRequest *request,
                    ReplyDraft *reply, Error *err) {
    OWNED(json_t) script = json_parse(asset_get(&SCHEDULER_ASSETS, "demo_script.json"), err);
    REQUIRE(script);
    if (text_equal(request->purpose, PURPOSE_TITLE)) {
        return play(NULL, reply, err);
    }
    if (request->aside.count) {
        return play(json_at(script, "commit"), reply, err);
    }
    SCOPED(Arena) arena = {0};
    MessageRange conversation;
    if (!messages_load(database, session, request->head, 0, &arena, &conversation, err)) {
        return false;
    }
    size_t played = 0;
    EACH (message, conversation.messages) {
        played += text_equal(message->role, ROLE_ASSISTANT);
    }
    const json_t *turn = json_array_get(json_at(script, "turns"), played);
    return play(turn ? turn : json_at(script, "afterwards"), reply, err);
}
