/* What an editor says to `outboard acp`. This file takes the terminal's place. */
#include "services/cli/acp/content.h"
#include "services/cli/terminal.h"
#include "tests/fuzz/fuzz.h"

static Slice unread;

/* It gives way as a real read does, so that the calls run between the pieces. */
bool input_read_some(Buf *into, Error *err) {
    buf_add(into, unread.len ? take_piece(&unread) : S(""));
    return fiber_sleep(0, err);
}

void complain(const char *format, ...) {
}

static json_t *prompt(void *rpc, const json_t *params, Error *err) {
    return message_from_blocks(&(EditorSession){.top = "/top"}, json_at(params, "prompt"), err);
}

static json_t *ask_back(void *rpc, const json_t *params, Error *err) {
    return rpc_request(rpc, "question", json_object(), err);
}

FUZZ_SEEDS(acp) {
    seed_quoted("{'id':1,'method':'prompt','params':{'prompt':[{'type':'text','text':'a'},"
                "{'type':'resource_link','uri':'file:///top/a%20b'},{'type':'image','data':'AA'},"
                "{'type':'resource','resource':{'uri':'b','text':'```'}},"
                "{'type':'resource','resource':{'mimeType':'image/png','blob':'AA'}}]}}\n");
    seed_quoted("{'id':'a','method':'ask'}\n{'id':'b','method':'ask'}\r\n\n{'method':'ask'}\n"
                "{'id':1,'result':{}}\n{'id':3,'error':{'message':'no'}}\n[]\n"
                "{'method':'$/cancel_request','params':{'requestId':'b'}}\n");
}

FUZZ_TARGET(acp) {
    static const RpcMethod METHODS[] = {{"prompt", prompt}, {"ask", ask_back}};
    OWNED(char) said = NULL;
    size_t length = 0;
    Rpc rpc = {METHODS, COUNT_OF(METHODS), &rpc, open_memstream(&said, &length),
               .replies = json_object()};
    unread = input;
    REQUIRE(rpc_serve(&rpc, problem) && !rpc.calls.count);
    rpc_close(&rpc);
    for (Slice rest = {said, length}; rest.len;) {
        OWNED(json_t) message = json_parse(slice_split(&rest, '\n'), problem);
        REQUIRE(json_object_get(message, "method") || json_object_get(message, "id"));
    }
}
