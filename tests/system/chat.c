/* /v1/chat, with the `ai` package as its client. */
#include "tests/system/support/fake_model.h"
#include "tests/system/support/people.h"

#include <string.h>

/* Of one pixel. */
#define GIF(colour) "R0lGODlhAQABAIAA" colour "AP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"

static Background *chat(const char *key, Strings more) {
    Strings argv = {0};
    const char *client = SOURCE_DIR "/tests/clients/dist/chat.cjs";
    strings_extend(&test_arena, &argv, STRINGS("node", client, stack.url, key, "aChat"));
    strings_extend(&test_arena, &argv, more);
    return background_start(argv, NOTHING);
}

static const char *last_line(Background *client, int status) {
    cr_assert(background_stop(client, 0) == status, "%s", slurp(client->log));
    return sh(fmt("tail -1 %s", client->log));
}

/* As `useChat` sends an edited message, whose one image may be NULL. Returns the stream. */
static const char *edit(const char *text, const char *image) {
    const char *file =
        image ? fmt("{'type': 'file', 'url': 'data:image/gif;base64,%s'}, ", image) : "";
    const char *body = fmt("{'id': 'aChat', 'trigger': 'submit-message', 'messageId': 'm1',"
                           " 'messages': [{'id': 'm1', 'role': 'user',"
                           " 'parts': [%s{'type': 'text', 'text': '%s'}]}]}",
                           file, text);
    return EXPECT_STATUS(api_as(stack.token, "POST", "/v1/chat", body), 200).body.data;
}

static void every_edit_is_a_turn_and_its_repeat_is_none(void) {
    static const char *const EDITS[][2] = {
        {"Look"}, {"See"}, {"Look"}, {"Look", GIF("AAAA")}, {"Look", GIF("AAAB")}};
    for (size_t i = 0; i < COUNT_OF(EDITS); i++) {
        const char *answer = fmt("No%zu", i);
        model_says(answer);
        EXPECT_HAS(edit(EDITS[i][0], EDITS[i][1]), answer);
        EXPECT_HAS(edit(EDITS[i][0], EDITS[i][1]), answer);
    }
}

SYSTEM_TEST(chat, streams_a_turn_and_replays_it_the_same_for_whoever_resumes) {
    stack_up(model_start(STRINGS("OUTBOARD_CORS_ORIGINS=http://a.test, https://B.test/")), NOTHING);
    model_replies("{'error': {'status': 529}}");
    model_runs("echo hi");
    model_calls("nothing", "{}");
    model_replies("{'hold': true, 'text': 'All is wéll here.'}");
    Background *sender = chat(stack.token, STRINGS("m1", "Look"));
    WAIT_UNTIL(strstr(slurp(sender->log), "\"text\":\"All is"));
    Background *resumer = chat(stack.token, NOTHING);
    WAIT_UNTIL(strstr(slurp(resumer->log), "output-error"));
    EXPECT_TEXT(last_line(chat(person_new("other", "member").key, NOTHING), 0),
                "nothing is under way");
    model_release();

    const char *reply = last_line(sender, 0);
    EACH (part, STRINGS("\"toolName\":\"bash\"", "\"input\":{\"command\":\"echo hi\"}",
                        "\"output\":\"hi", "\"text\":\"All is wéll here.\",\"state\":\"done\"",
                        "\"status\":\"succeeded\"", "\"type\":\"data-retry\"")) {
        EXPECT_HAS(reply, *part);
    }
    EXPECT_TEXT(last_line(resumer, 0), reply);
    EXPECT_TEXT(last_line(chat(stack.token, STRINGS("m1", "Look")), 0), reply);
    EXPECT_TEXT(last_line(chat(stack.token, NOTHING), 0), "nothing is under way");

    model_replies("{'stop': 'refusal', 'text': 'No.'}");
    EXPECT_HAS(last_line(chat(stack.token, STRINGS("m2", "Again")), 1), "declined");
    const char *asked = dump(model_requests());
    cr_expect(strstr(asked, "All is wéll") && !strstr(asked, "Forged"));
    every_edit_is_a_turn_and_its_repeat_is_none();
    EXPECT_TEXT(sql("SELECT count(*) FROM sessions"), "1");

    const char *url = fmt("%s/v1/chat", stack.url);
    Response allowed = request("OPTIONS", url, STRINGS("Origin: https://b.test"), NULL);
    EXPECT_HAS(EXPECT_STATUS(allowed, 204).headers, "Allow-Origin: https://b.test");
    Response other = request("OPTIONS", url, STRINGS("Origin: http://a.test.example"), NULL);
    cr_expect(!strstr(EXPECT_STATUS(other, 405).headers, "Access-Control"));
}
