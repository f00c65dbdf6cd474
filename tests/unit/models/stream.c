#include "tests/unit/models/stream.h"

#include "common/http/sse.h"

typedef struct {
    const Dialect *dialect;
    ReplyDraft *draft;
} ReplyStream;

Slice framed(const Dialect *dialect, Slice lines) {
    SCOPED(Buf) stream = {0};
    while (lines.len) {
        Slice line = slice_split(&lines, '\n');
        if (dialect == &ANTHROPIC_DIALECT) {
            buf_printf(&stream, "event: %s\n", json_text_at(json_of(line), "type"));
        }
        buf_printf(&stream, "data: %.*s\n\n", SLICE_ARG(line));
    }
    buf_add_text(&stream, dialect == &OPENAI_DIALECT ? "data: [DONE]\n\n" : "");
    return arena_copy(scratch, buf_slice(&stream));
}

static bool on_event(void *arg, const SseEvent *event, Error *err) {
    ReplyStream *listener = arg;
    return listener->dialect->take_event(listener->draft, event->data, err);
}

static void on_delta(void *watched, const char *block_type, Slice text) {
    buf_add(watched, text_equal(block_type, BLOCK_TEXT) ? text : S(""));
}

Heard *hear_in_pieces(const Dialect *dialect, Slice stream, size_t max_piece, uint64_t seed) {
    SCOPED(Buf) watched = {0};
    SCOPED(ReplyDraft) draft = {.on_delta = on_delta, .arg = &watched};
    SCOPED(SseParser) parser = {.handler = on_event, .arg = &(ReplyStream){dialect, &draft}};
    while (stream.len) {
        Slice piece = slice_head(stream, 1 + pick(&seed, max_piece));
        if (!sse_feed(&parser, piece, problem)) {
            return NULL;
        }
        stream = slice_skip(stream, piece.len);
    }
    Heard *heard = arena_alloc(scratch, sizeof(Heard));
    heard->watched = arena_copy(scratch, buf_slice(&watched));
    return reply_finish(&draft, 0xa0, scratch, &heard->reply, problem) ? heard : NULL;
}

Heard *hear(const Dialect *dialect, const char *lines) {
    return hear_in_pieces(dialect, framed(dialect, quoted(lines)), 7, 1);
}

const char *calls_of(const ModelReply *reply) {
    SCOPED(Buf) list = {0};
    EACH (block, reply->message.blocks) {
        if (text_equal(block->type, BLOCK_TOOL_CALL)) {
            buf_printf(&list, "%s %s %s;", block->call_id, block->tool, block->text.data);
        }
    }
    return arena_text(scratch, buf_slice(&list));
}
