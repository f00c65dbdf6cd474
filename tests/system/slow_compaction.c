/* Compactions that a provider's refusal calls for, or gets in the way of. */
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"

#include <string.h>

#define TOO_LONG "{'error': {'status': 400, 'message': 'prompt is too long'}}"
#define TOO_LARGE "{'error': {'status': 413, 'message': 'Request exceeds the maximum size'}}"
#define PIXEL "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"

static const char *last_request(void) {
    json_t *requests = model_requests();
    return dump(json_array_get(requests, json_array_size(requests) - 1));
}

SYSTEM_TEST(slow_compaction, cuts_nothing_for_a_wrong_key_and_takes_no_refusal_for_a_summary) {
    stack_up(model_start(NOTHING), NOTHING);
    const char *session = session_new("{}");
    run_result(turn_start(session, "echo EARLY; seq 5000"));
    run_result(turn_start(session, "seq 5000"));

    model_replies(TOO_LONG);
    model_replies_aside("{'error': {'status': 401}}");
    EXPECT_TEXT(json_text_at(run_wait(message_send(session, "Go on")), "error.code"), "model_auth");
    cr_assert(count_events(session, "context.compacted") == 0);

    model_replies(TOO_LONG);
    model_replies_aside("{'text': 'I DECLINE', 'stop': 'refusal'}");
    run_result(turn_start(session, "true"));
    cr_expect(!strstr(last_request(), "I DECLINE"));
    EXPECT_HAS(dump(events_of(session, "context.compacted")), "echo EARLY");
}

SYSTEM_TEST(slow_compaction, sheds_the_images_that_were_seen_and_then_the_rest) {
    stack_up(model_start(NOTHING), NOTHING);
    size_t refusals = 2;
    EACH (model, MODEL_OF_EACH_DIALECT) {
        /* The dialects take turns at being refused once and twice. */
        refusals = 3 - refusals;
        const char *session = session_new(fmt("{\"model\": \"%s\"}", *model));
        /* So long that the images are among the recent messages. */
        model_runs("echo " PIXEL " | base64 -d >dot; seq 9000");
        model_runs("seq 9001");
        model_runs("seq 9002");
        model_calls("read", "{'path': 'dot'}");
        model_calls("read", "{'path': './dot'}");
        for (size_t i = 0; i < refusals; i++) {
            model_replies(TOO_LARGE);
        }
        model_says("Done.");
        run_result(message_send(session, "Look"));
        Slice sent = slice_of(last_request());
        cr_expect(slice_count(sent, S(PIXEL)) == 2 - refusals);
        cr_expect(slice_count(sent, S("an image was left out")) == refusals);
    }
}
